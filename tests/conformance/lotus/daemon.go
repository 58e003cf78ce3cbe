package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"
)

// daemon is a cuzk process that works for the miners, and keeps its settings across restarts.
type daemon struct {
	options
	process *exec.Cmd
}

func newDaemon(given options, miners []*miner) *daemon {
	// The worker's port must stay the same across restarts, so one is chosen here. It is on a loopback
	// address made from this process's id, so that no other program takes it while it is free.
	id := os.Getpid()
	host := net.IPv4(127, byte(1+id>>16), byte(id>>8), byte(id))
	listener := value(net.ListenTCP("tcp", &net.TCPAddr{IP: host}))
	must(listener.Close())
	var entries []string
	for _, m := range miners {
		port := m.url[strings.LastIndex(m.url, ":")+1:]
		entries = append(entries, fmt.Sprintf(`"%s:/ip4/127.0.0.1/tcp/%s/http"`, daemonsToken, port))
	}
	d := &daemon{options: given}
	settings := fmt.Sprintf(`daemon.listen = %q
daemon.state_dir = %q
srs.param_cache = %q
srs.allow_test_keys = true
gpus.backend = %q
logging.level = "debug"
lotus.listen = %q
lotus.miners = [%s]
`, "unix://"+d.path("cuzk.sock"), d.path("state"), d.keys, d.backend, listener.Addr(), strings.Join(entries, ", "))
	must(os.WriteFile(d.path("cuzk.toml"), []byte(settings), 0o600))
	return d
}

func (d *daemon) path(name string) string { return filepath.Join(d.work, name) }

func (d *daemon) command(args ...string) *exec.Cmd {
	command := exec.Command(d.cuzk, append(args, "--config", d.path("cuzk.toml"))...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func (d *daemon) start() {
	log := value(os.OpenFile(d.path("daemon.log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer log.Close()
	process := d.command()
	process.Stdout, process.Stderr = log, log
	must(process.Start())
	d.process = process
}

func (d *daemon) kill() {
	if d.process != nil {
		_ = d.process.Process.Kill()
		_ = d.process.Wait()
	}
}

// storedCrashes gives the number of crashes of each stored call. The daemon must not
// be running.
func (d *daemon) storedCrashes() map[uuid.UUID]int {
	crashes := map[uuid.UUID]int{}
	for _, path := range value(filepath.Glob(d.path("state/lotus/*.json"))) {
		var record struct{ Crashes int }
		must(json.Unmarshal(value(os.ReadFile(path)), &record))
		stem := strings.TrimSuffix(path, ".json")
		// The file STEM.running-N counts the call's Nth crash.
		for _, mark := range value(filepath.Glob(stem + ".running-?")) {
			record.Crashes = max(record.Crashes, int(mark[len(mark)-1]-'0'))
		}
		crashes[uuid.MustParse(stem[len(stem)-len(uuid.Nil.String()):])] = record.Crashes
	}
	return crashes
}

func (d *daemon) log() string {
	text, _ := os.ReadFile(d.path("daemon.log"))
	return string(text)
}
