# Sourced by the other scripts. It needs Linux, Go and bubblewrap, and Python for the proxies.
cache=${XDG_CACHE_HOME:-$HOME/.cache}
TOOLS=${TOOLS:-$cache/context-bench-scripts}
repository=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")

kompact='kompact proxy --host 127.0.0.1 --port {port} --no-otel --openai-base-url {upstream} --anthropic-base-url {upstream}'
# After one short request, Kompact stops cutting prose until it restarts. With this header, which disables nothing, each
# request leaves its settings as they were.
kompact_header='X-Kompact-Disable: none'
# Without its rate limit and its reply cache, Headroom forwards every request, however fast they come.
headroom='headroom proxy --host 127.0.0.1 --port {port} --no-telemetry --stateless --no-subscription-tracking
          --no-rate-limit --no-cache --openai-api-url {upstream} --anthropic-api-url {upstream}'

# install_proxies puts Kompact and Headroom into $TOOLS.
install_proxies() {
  if [[ ! -x $TOOLS/python/bin/headroom ]]; then
    python3 -m venv "$TOOLS/python"
    "$TOOLS/python/bin/pip" install --quiet --requirement "$repository/integration/requirements.txt"
  fi
}

# build puts context-bench into $TOOLS.
build() {
  go -C "$repository" build -o "$TOOLS/bin/context-bench" ./cmd/context-bench
}

# isolate runs a command with only loopback, an empty HOME and no keys, since both proxies would reach for the internet.
isolate() {
  local home vocabularies
  home=$(mktemp -d)
  trap "rm -rf '$home'" EXIT
  # Headroom compresses nothing without tiktoken's vocabularies, of which LiteLLM ships a copy.
  vocabularies=$(echo "$TOOLS"/python/lib/*/site-packages/litellm/litellm_core_utils/tokenizers)
  env -i ISOLATED=1 HOME="$home" XDG_CACHE_HOME="$cache" TOOLS="$TOOLS" TIKTOKEN_CACHE_DIR="$vocabularies" \
    PATH="$TOOLS/bin:$TOOLS/python/bin:$PATH" HF_HUB_OFFLINE=1 HEADROOM_OFFLINE=1 DO_NOT_TRACK=1 \
    bwrap --dev-bind / / --proc /proc --unshare-net --unshare-pid --die-with-parent "$@"
}
