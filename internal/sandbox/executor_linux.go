package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"contextbench/internal/fspath"
)

// FindExecutor returns the first executor that is seen to work, or an error that says what to install.
func FindExecutor(ctx context.Context) (*Executor, error) {
	return firstWorking(func(b backend) (*Executor, error) { return b.executor(ctx) })
}

func (b backend) executor(ctx context.Context) (*Executor, error) {
	e := &Executor{Name: b.name, run: b.run}
	var output strings.Builder
	code, err := e.Run(ctx, Command{Args: []string{"/bin/sh", "-c", ": > probe"}, Env: []string{}, Dir: folder, Output: &output})
	if err == nil && code != 0 {
		err = fmt.Errorf("sandbox %s cannot run a shell: %s", b.name, lastLine(output.String()))
	}
	return e, err
}

func (b backend) run(ctx context.Context, c Command) (int, error) {
	// A sandbox dies with the thread that started it, so no other goroutine may take that thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if isRoot() {
		for _, dir := range c.Writable {
			if err := giveToNobody(dir); err != nil {
				return 0, err
			}
		}
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return 0, err
	}
	defer self.Close()
	control, theirs, err := socketPair()
	if err != nil {
		return 0, err
	}
	defer control.Close()

	output := &capture{stop: func(error) {}, first: func() {}}
	cmd := b.command(ctx, layout{Mounts: c.mounts(), Network: c.Network, Supervised: true})
	cmd.Stdin, cmd.Stdout, cmd.ExtraFiles = strings.NewReader(c.Stdin), io.MultiWriter(output, c.Output), []*os.File{theirs, self}
	cmd.Stderr = cmd.Stdout
	// If the supervisor exits by itself, the wait ends only after all its processes have. A kill would not ensure that.
	cmd.Cancel, cmd.WaitDelay = control.Close, 30*time.Second
	err = cmd.Start()
	if theirs.Close(); err != nil {
		return 0, fmt.Errorf("sandbox %s did not start: %w", b.name, err)
	}
	if err = c.handOver(control); err != nil {
		control.Close()
	}
	_ = cmd.Wait() // the exit code says it all
	if err != nil {
		return 0, fmt.Errorf("sandbox %s did not start: %s", b.name, cmp.Or(lastLine(string(output.head)), err.Error()))
	}
	return cmd.ProcessState.ExitCode(), nil
}

// giveToNobody lets the user that root's commands run as change a folder.
func giveToNobody(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return nil // a name that io/fs refuses, which only nobody can have made
		}
		return root.Lchown(path, nobody, nobody)
	})
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// handOver sends c to its supervisor, and waits for the answer that [supervise] describes.
func (c Command) handOver(control *net.UnixConn) error {
	encoded, _ := json.Marshal(job{c.Args, c.Env, c.Dir, c.Listen, isRoot()}) // of strings, which cannot fail
	if _, err := control.Write(encoded); err != nil {
		return err
	}
	rights := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil || c.Listen == "" {
		return err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return errors.Join(err, errors.New("no listener came"))
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fds[0]), "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if err == nil {
		c.Serve(listener)
	}
	return err
}

// system matches the programs and libraries of the system, and those parts of /etc that they need. The rest of /etc
// may hold keys, and agents' settings.
var system = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /sys/devices/system/cpu
	/etc/alternatives /etc/ld.so.* /etc/passwd /etc/group /etc/hosts /etc/resolv.conf /etc/nsswitch.conf /etc/services
	/etc/protocols /etc/localtime /etc/timezone /etc/os-release /etc/debian_version /etc/mime.types /etc/terminfo /etc/fonts
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/pki/ca-trust /etc/pki/tls/certs
	/etc/pki/tls/cert.pem /etc/crypto-policies /etc/java* /etc/maven/m2.conf /etc/python3* /etc/perl /etc/php /etc/R`)

// System returns the paths that every [Command] can read.
func System() (paths []string) {
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		paths = append(paths, matches...)
	}
	return paths
}

// mounts lays out c's files, each folder before what lies in it.
func (c Command) mounts() []mount {
	var shown, masks []mount
	for _, path := range slices.Concat(System(), c.Readable) {
		source, err := filepath.EvalSymlinks(path)
		if err != nil {
			continue
		}
		shown = append(shown, mount{Source: source, Target: path})
	}
	for _, path := range c.Hidden {
		hidden, err := filepath.EvalSymlinks(path)
		info, statErr := os.Stat(hidden)
		if err != nil || statErr != nil {
			continue
		}
		for _, m := range shown { // links may put it in sight under several names
			if rest, _ := filepath.Rel(m.Source, hidden); fspath.Within(hidden, m.Source) {
				mask := mount{Target: filepath.Join(m.Target, rest)}
				if !info.IsDir() {
					mask.Source = os.DevNull
				}
				masks = append(masks, mask)
			}
		}
	}
	all := slices.Concat(masks, shown)
	slices.SortStableFunc(all, func(a, b mount) int { return strings.Compare(a.Target+"/", b.Target+"/") })

	mounts := []mount{{Target: folder, Writable: true}}
	var around []mount // those that hold the next, outermost first
	for _, m := range all {
		around = slices.DeleteFunc(around, func(outer mount) bool { return !fspath.Within(m.Target, outer.Target) })
		inSight := false
		if len(around) > 0 {
			outer := around[len(around)-1]
			if inSight = !slices.Contains(masks, outer); outer.Target == m.Target {
				continue
			}
		}
		if inSight == slices.Contains(masks, m) || len(around) == 0 { // any other would change nothing
			mounts, around = append(mounts, m), append(around, m)
		}
	}
	for target, source := range c.Writable {
		mounts = append(mounts, mount{Source: source, Target: target, Writable: true})
	}
	return mounts
}
