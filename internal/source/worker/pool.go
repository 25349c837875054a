package worker

import (
	"encoding/gob"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

// keepIdle lets a child serve the next load too, since --fix loads many times and a start costs more than most jobs.
const keepIdle = 3 * time.Second

// idle holds the children that wait for a job. They also end when this process does, which closes their input.
var idle struct {
	sync.Mutex
	children []*child
}

type child struct {
	Conn
	cmd *exec.Cmd
	// expiry ends the child when it has been idle for too long.
	expiry *time.Timer
}

// take returns an idle child, or starts one.
func take() (*child, error) {
	idle.Lock()
	if len(idle.children) == 0 {
		idle.Unlock()
		return start()
	}
	defer idle.Unlock()
	last := len(idle.children) - 1
	c := idle.children[last]
	idle.children = idle.children[:last]
	c.expiry.Stop()
	return c, nil
}

// Warm starts children until some are idle, so that they are ready when the first jobs come.
func Warm(children int) {
	idle.Lock()
	missing := children - len(idle.children)
	idle.Unlock()
	for range missing {
		// A job that cannot start one says why.
		if c, err := start(); err == nil {
			c.release()
		}
	}
}

func start() (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	// There is a child for each core, so more threads would only contend.
	cmd.Env = []string{childVariable + "=1", "GOMAXPROCS=1"}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &child{Conn: Conn{out: gob.NewEncoder(stdin), in: gob.NewDecoder(stdout)}, cmd: cmd}, nil
}

// release keeps the child for another job.
func (c *child) release() {
	idle.Lock()
	defer idle.Unlock()
	idle.children = append(idle.children, c)
	c.expiry = time.AfterFunc(keepIdle, c.expire)
}

func (c *child) expire() {
	idle.Lock()
	defer idle.Unlock()
	if i := slices.Index(idle.children, c); i >= 0 {
		idle.children = slices.Delete(idle.children, i, i+1)
		go c.stop()
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // an error only says that it has already gone
}

// stop ends the child, and returns its exit status.
func (c *child) stop() int {
	c.kill()
	_ = c.cmd.Wait() // the status says the same
	return c.cmd.ProcessState.ExitCode()
}
