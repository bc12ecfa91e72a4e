package hub

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/internal/fspath"
)

const (
	defaultEndpoint = "https://huggingface.co"
	defaultGitHub   = "https://raw.githubusercontent.com"
)

// FromEnv returns a client set up by the environment. docs/datasets.md lists the variables.
func FromEnv() (*Client, error) {
	c := &Client{
		Notify:  func(string) {},
		offline: isTrue(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))),
		stall:   20 * time.Second,
		backoff: 500 * time.Millisecond,
	}
	var err error
	if c.endpoint, err = baseURL("HF_ENDPOINT", defaultEndpoint); err != nil {
		return nil, err
	}
	if c.github, err = baseURL("CONTEXT_BENCH_GITHUB_URL", defaultGitHub); err != nil {
		return nil, err
	}
	if value := os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"); value != "" {
		seconds, err := strconv.Atoi(value)
		if err != nil || seconds <= 0 {
			return nil, core.BadInput("HF_HUB_DOWNLOAD_TIMEOUT is %q: give a whole number of seconds", value)
		}
		c.stall = time.Duration(seconds) * time.Second
	}

	xdg := pathOf("XDG_CACHE_HOME")
	if c.cache = xdg; xdg == "" {
		if c.cache, err = os.UserCacheDir(); err != nil {
			return nil, core.BadInput("no folder to keep datasets in: set XDG_CACHE_HOME (%w)", err)
		}
	}
	c.cache = filepath.Join(c.cache, "context-bench", "hub")

	// Hugging Face's client uses ~/.cache on every system.
	home := cmp.Or(pathOf("HF_HOME"), filepath.Join(cmp.Or(xdg, expand("~/.cache")), "huggingface"))
	c.hfCache = cmp.Or(pathOf("HF_HUB_CACHE"), pathOf("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))
	var stored []byte
	if !isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		stored, _ = os.ReadFile(cmp.Or(pathOf("HF_TOKEN_PATH"), filepath.Join(home, "token")))
	}
	c.token = cmp.Or(strings.TrimSpace(os.Getenv("HF_TOKEN")), strings.TrimSpace(os.Getenv("HUGGING_FACE_HUB_TOKEN")),
		strings.TrimSpace(string(stored)))
	return c, nil
}

func baseURL(variable, fallback string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(cmp.Or(strings.TrimSpace(os.Getenv(variable)), fallback), "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, core.BadInput("%s must be a URL that starts with http:// or https://", variable)
	}
	return u, nil
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

func pathOf(variable string) string { return expand(os.Getenv(variable)) }

func expand(path string) string { return os.ExpandEnv(fspath.ExpandHome(path)) }
