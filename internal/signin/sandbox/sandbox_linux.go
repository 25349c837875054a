package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	specVariable = "IDPATH_SANDBOX"
	// parentSocket is the first of the copy's ExtraFiles.
	parentSocket = 3
	ready        = "ready"
)

// Start starts cmd in a sandbox, and returns the listeners in the order of the spec. Killing the process ends all that it started.
func Start(cmd *exec.Cmd, spec Spec) ([]net.Listener, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(pair[0]) }()
	theirs := os.NewFile(uintptr(pair[1]), "parent")
	text, _ := json.Marshal(spec) // plain data cannot fail
	cmd.Args = append([]string{"idpath", cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
	cmd.Env = append(cmd.Env, specVariable+"="+string(text))
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_ADMIN, unix.CAP_SETPCAP},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return nil, fmt.Errorf("making a user namespace: %w", err)
	}
	listeners, err := receive(pair[0], len(spec.Listen))
	if err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait() // err says why
	}
	return listeners, err
}

func receive(socket, count int) ([]net.Listener, error) {
	text, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(4*count))
	n, rightsLength, _, _, err := unix.Recvmsg(socket, text, rights, unix.MSG_CMSG_CLOEXEC)
	for errors.Is(err, unix.EINTR) {
		n, rightsLength, _, _, err = unix.Recvmsg(socket, text, rights, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:rightsLength]) // with an error there are none
	if string(text[:n]) != ready || len(messages) != 1 {
		return nil, fmt.Errorf("setting up the namespace: %s", text[:n])
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	var listeners []net.Listener
	for _, fd := range descriptors {
		file := os.NewFile(uintptr(fd), "listener")
		l, failed := net.FileListener(file)
		listeners, err = append(listeners, l), errors.Join(err, failed, file.Close())
	}
	return listeners, err
}

// Enter sets up the sandbox if this process is the copy that Start made. The caller then runs the program at
// os.Args[1], with the arguments that follow, from the same goroutine: only its thread has lost the privileges.
func Enter() (bool, error) {
	text := os.Getenv(specVariable)
	if text == "" || os.Getpid() != 1 {
		return false, nil
	}
	runtime.LockOSThread()
	var spec Spec
	err := errors.Join(json.Unmarshal([]byte(text), &spec), os.Unsetenv(specVariable))
	var descriptors []int
	if err == nil {
		descriptors, err = listen(spec.Listen)
	}
	if err == nil {
		err = hide(spec)
	}
	if err == nil {
		err = dropPrivileges()
	}
	if err != nil {
		return true, errors.Join(err, unix.Sendmsg(parentSocket, []byte(err.Error()), nil, nil, 0))
	}
	err = unix.Sendmsg(parentSocket, []byte(ready), unix.UnixRights(descriptors...), nil, 0)
	for _, fd := range append(descriptors, parentSocket) {
		err = errors.Join(err, unix.Close(fd))
	}
	return true, err
}

// listen brings loopback up, gives it each address, and opens a listener there.
func listen(addresses []string) ([]int, error) {
	var descriptors []int
	for i, text := range addresses {
		address, err := netip.ParseAddrPort(text)
		if err != nil {
			return nil, err
		}
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		request, _ := unix.NewIfreq("lo") // the names are short enough
		request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		if err = unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request); err == nil && !address.Addr().IsLoopback() {
			request, _ = unix.NewIfreq(fmt.Sprint("lo:", i))
			err = errors.Join(request.SetInet4Addr(address.Addr().AsSlice()), unix.IoctlIfreq(fd, unix.SIOCSIFADDR, request))
		}
		if err == nil {
			err = errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Port: int(address.Port()), Addr: address.Addr().As4()}), unix.Listen(fd, unix.SOMAXCONN))
		}
		if err != nil {
			return nil, fmt.Errorf("listening on %s: %w", text, err)
		}
		descriptors = append(descriptors, fd)
	}
	return descriptors, nil
}

func hide(spec Spec) error {
	// Some systems keep their programs behind links in /run.
	links := map[string]string{}
	entries, _ := os.ReadDir("/run") // then there is nothing to keep
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join("/run", entry.Name())); err == nil {
			links[entry.Name()] = target
		}
	}
	links["secrets"] = spec.Secrets
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making mounts private: %w", err)
	}
	for _, path := range append(spec.Hide, "/run") {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			continue // the program cannot read it either
		case info.IsDir():
			err = unix.Mount("tmpfs", path, "tmpfs", 0, "mode=700")
		default:
			err = unix.Mount(os.DevNull, path, "", unix.MS_BIND, "")
		}
		if err != nil {
			return fmt.Errorf("hiding %s: %w", path, err)
		}
	}
	for name, target := range links {
		_ = os.Symlink(target, filepath.Join("/run", name)) // variables name the pod's files without it
	}
	// A container may forbid this. Other processes' files in /proc are closed to a new user namespace either way.
	_ = unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	return nil
}

// dropPrivileges keeps the program from undoing the mounts, even when it runs as root.
func dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // past the last one
		} else if err != nil {
			return fmt.Errorf("giving up privileges: %w", err)
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
}
