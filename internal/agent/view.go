package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"contextbench/core"
	"contextbench/internal/fspath"
	"contextbench/internal/sandbox"
	"contextbench/internal/secret"
)

// A view is what commands are given of the user's files and environment.
type view struct {
	// Toolchains may lie within a private folder, but not within a hidden one.
	readable, hidden, private []string
	// added are the readable paths that the user asked for.
	added []string
	// linked are paths under the user's home that a fresh home links to, so that tools find them where they expect to.
	linked []string
	env    []string
}

// These are relative to the user's home.
var (
	// versionManagers hold toolchains that PATH does not lead to.
	versionManagers = strings.Fields(`.pyenv .rbenv .nodenv .goenv .rustup .asdf .tool-versions .volta
		.local/share/mise .local/share/uv/python`)
	// private hold keys or agents' settings. They stay hidden even in a folder that the user has made readable.
	private = strings.Fields(`.ssh .gnupg .aws .azure .kube .docker .netrc .npmrc .pypirc .git-credentials .cargo/credentials
		.cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .config/gh .config/gcloud .cache/huggingface/token
		.local/share/keyrings .claude .claude.json .codex .pi .gemini .config/opencode .local/share/opencode`)
)

// managerVariables name the folders of version managers that are not in their usual place.
var managerVariables = strings.Fields(`PYENV_ROOT RBENV_ROOT NODENV_ROOT GOENV_ROOT RUSTUP_HOME ASDF_DIR ASDF_DATA_DIR VOLTA_HOME
	MISE_DATA_DIR UV_PYTHON_INSTALL_DIR`)

// newView finds the user's toolchains. Added are the folders that the user asked for, which may lie in hidden ones.
func newView(added, hidden []string) (v view, err error) {
	home := fspath.ExpandHome("~")
	for _, path := range hidden {
		v.hidden = append(v.hidden, realPath(path))
	}
	path := v.usable(filepath.SplitList(os.Getenv("PATH")))
	for _, dir := range path {
		v.readable = append(v.readable, toolchains(filepath.Clean(dir))...)
	}
	for _, name := range managerVariables {
		v.readable = append(v.readable, filepath.Clean(os.Getenv(name)))
	}
	slices.Sort(v.readable)
	v.readable, v.linked = v.usable(slices.Compact(v.readable)), v.usable(under(home, versionManagers))
	for _, dir := range added {
		dir, _ = filepath.Abs(fspath.ExpandHome(dir)) // it fails only without a working folder
		if _, err := os.Stat(dir); err != nil {
			return v, core.BadInput("--allow-read: %w", err)
		} else if tooWide(realPath(dir)) || slices.Contains(v.hidden, realPath(dir)) {
			return v, core.BadInput("--allow-read %s would show your keys, the task's repository or other working copies: "+
				"name a folder within it", dir)
		}
		if v.added = append(v.added, dir, realPath(dir)); fspath.Within(dir, home) {
			v.linked = append(v.linked, dir)
		}
	}
	v.readable = slices.Concat(v.readable, v.added, v.linked)
	v.private = append(under(home, private), "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/usr/local/cargo/credentials.toml")
	v.env = append(v.variables(), "PATH="+strings.Join(path, string(filepath.ListSeparator)))
	return v, nil
}

// usable leaves out the paths that are missing, or that would show too much.
func (v view) usable(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || !filepath.IsAbs(path) || tooWide(realPath(path)) || withinAny(realPath(path), v.hidden)
	})
}

func under(dir string, names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// tooWide reports whether a folder holds the user's home or the temporary folder.
func tooWide(dir string) bool {
	return slices.ContainsFunc([]string{fspath.ExpandHome("~"), os.TempDir(), "/tmp"}, func(path string) bool {
		return fspath.Within(realPath(path), dir)
	})
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return fspath.Within(path, folder) })
}

// toolchains lists what the programs in a folder of PATH need, and what its links lead to.
func toolchains(dir string) []string {
	paths := slices.Concat(installation(dir), installation(realPath(dir)))
	entries, _ := os.ReadDir(dir) // one that cannot be listed has no links to follow
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink {
			paths = append(paths, program(filepath.Join(dir, entry.Name()))...)
		}
	}
	return paths
}

// program lists what a program needs: each link on the way to it, and the package or installation that it is part of.
func program(path string) (paths []string) {
	for range 16 {
		before, _, inPackage := strings.Cut(path, "/node_modules/")
		switch dir := filepath.Dir(path); {
		case inPackage:
			paths = append(paths, before+"/node_modules")
		case filepath.Base(dir) == "bin":
			paths = append(paths, installation(dir)...)
		default:
			paths = append(paths, path)
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(realPath(filepath.Dir(path)), target)
		}
		path = target
	}
	return paths
}

// wholeInstallations has, by the name of a folder of programs, the paths beside it that show that they need the whole
// folder around them. Those are Go and Java, and version managers such as pyenv and asdf.
var wholeInstallations = map[string][]string{"bin": {"pkg/tool", "lib/modules"}, "shims": {"versions", "installs"}}

// installation lists a folder of programs and the libraries beside it. The folder around them is not shown whole, since
// it may hold keys, as ~/.cargo does.
func installation(bin string) []string {
	prefix, paths := filepath.Dir(bin), []string{bin}
	for _, mark := range wholeInstallations[filepath.Base(bin)] {
		if _, err := os.Stat(filepath.Join(prefix, mark)); err == nil && prefix != "/" {
			return append(paths, prefix)
		}
	}
	if filepath.Base(bin) != "bin" {
		return paths
	}
	for _, name := range strings.Fields("lib lib64 libexec include pyvenv.cfg Cellar share") {
		if name != "share" || filepath.Base(prefix) != ".local" { // there it holds programs' data
			paths = append(paths, filepath.Join(prefix, name))
		}
	}
	if _, err := os.Stat(filepath.Join(prefix, "pyvenv.cfg")); err == nil { // its interpreter is installed elsewhere
		if python := realPath(filepath.Join(bin, "python")); filepath.Dir(python) != realPath(bin) {
			paths = append(paths, program(python)...)
		}
	}
	return paths
}

// variables are those of ours that commands inherit: the locale, toolchains' versions and settings, and those that
// name a path in sight, such as JAVA_HOME.
func (v view) variables() []string {
	names := strings.Fields(`LANG LC_ALL TZ PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN GOTOOLCHAIN GOFLAGS DO_NOT_TRACK
		SYSTEMROOT COMSPEC PATHEXT`)
	never := strings.Fields("_ OLDPWD CARGO_HOME CODEX_HOME CLAUDE_CONFIG_DIR") // tools must be able to write to the last three
	inSight := slices.Concat(sandbox.System(), v.readable)
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		if slices.Contains(names, strings.ToUpper(name)) {
			return false
		}
		return !withinAny(value, inSight) || len(v.usable([]string{value})) == 0 || secret.Name(name) || slices.Contains(never, name)
	})
}

// networkVariables lead a setup to the user's HTTP proxy and package mirrors.
func networkVariables() []string {
	names := strings.Fields(`HTTP_PROXY HTTPS_PROXY NO_PROXY GOPROXY GOSUMDB GONOSUMDB GOPRIVATE PIP_INDEX_URL UV_DEFAULT_INDEX
		NPM_CONFIG_REGISTRY`)
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(names, strings.ToUpper(name))
	})
}

// makeHome makes a home that has nothing but v's links.
func (v view) makeHome(dir string) error {
	err := os.Mkdir(dir, 0o755)
	var made []string
	for _, target := range slices.Sorted(slices.Values(v.linked)) {
		if name, _ := filepath.Rel(fspath.ExpandHome("~"), target); !withinAny(target, made) {
			link := filepath.Join(dir, name)
			made, err = append(made, target), errors.Join(err, os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(target, link))
		}
	}
	return err
}
