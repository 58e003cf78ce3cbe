package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/filecoin-project/go-state-types/abi"
	"github.com/filecoin-project/lotus/storage/sealer/sealtasks"
	"github.com/filecoin-project/lotus/storage/sealer/storiface"
	"github.com/google/uuid"
)

type checker struct {
	options
	daemon *daemon
	ctx    context.Context
	passed int
}

// The first failure ends the run, since the later checks use the same daemon.
func checkAll(given options, d *daemon, miners []*miner) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	c := &checker{options: given, daemon: d, ctx: ctx}
	for _, m := range miners {
		name := m.request.task.Short()
		c.check(name+"-registration", func() { c.registration(m) })
		switch m.request.task {
		case sealtasks.TTProveReplicaUpdate2:
			c.check(name+"-proof-after-kill", func() { c.proofAfterKill(m) })
		case sealtasks.TTCommit2:
			c.check(name+"-bad-input", func() { c.badInput(m) })
			c.check(name+"-proof-after-random-kills", func() { c.randomKills(m) })
		default:
			c.check(name+"-proof", func() { c.judge(m, m.prove(ctx, m.worker())) })
		}
		if m.request.task == sealtasks.TTGenerateWindowPoSt {
			c.check(name+"-damaged-sector", func() { c.damagedSector(m) })
		}
	}
	c.check("doctor", c.doctor)
	c.check("one-daemon-a-folder", c.secondDaemon)
	c.check("stop", func() { c.stop(miners) })
	c.check("no-token-in-the-log", func() {
		expect(!strings.Contains(d.log(), "token.for"), "the log has a token")
	})
	fmt.Printf("lotus: %d passed, 0 failed\n", c.passed)
}

func (c *checker) check(name string, body func()) {
	if !value(regexp.MatchString(c.only, name)) {
		return
	}
	fmt.Printf("%-36s", name)
	start := time.Now()
	body()
	fmt.Printf("ok (%.0f s)\n", time.Since(start).Seconds())
	c.passed++
}

func (c *checker) judge(m *miner, proof []byte) {
	verdict := func() string {
		path := c.daemon.path("proof")
		must(os.WriteFile(path, proof, 0o600))
		output, _ := exec.Command(c.reference, "verify", m.request.path, path, "--keys", c.keys).Output()
		return strings.TrimSpace(string(output))
	}
	said := verdict()
	expect(said == `{"valid":true}`, "the verifier said %s", said)
	// The control flips the sign of the first point, which leaves it a point of the curve.
	proof[0] ^= 32
	said = verdict()
	expect(said == `{"valid":false}`, "of an altered proof the verifier said %s", said)
}

func (c *checker) registration(m *miner) {
	w := m.worker()
	has := w.info.Resources
	sealTypes := abi.RegisteredSealProof(15)
	if m.challenges != nil {
		// A PoSt may also be of sectors that were sealed without interaction.
		sealTypes = 20
	}
	for seal := range sealTypes {
		needs := has.ResourceSpec(seal, m.request.task)
		expect(2*needs.MaxMemory <= has.MemPhysical && 2*needs.Threads(has.CPUs, 0) <= has.CPUs,
			"Lotus would not run two tasks of seal type %d: each needs %+v", seal, needs)
	}
	expect(len(value(w.Paths(c.ctx))) == 0, "the worker has storage paths")
	_, err := dialWorker(w.url, "forged").Session(c.ctx)
	expect(err != nil && strings.Contains(err.Error(), "401"), "a forged token gave %v", err)
}

func (c *checker) proofAfterKill(m *miner) {
	w := m.worker()
	call := m.startSealing(c.ctx, w)
	c.daemon.kill()
	c.daemon.start()
	c.judge(m, m.awaitProof(call))
	expect(m.worker().session != w.session, "the new worker has the old session")
	expect(value(w.Session(c.ctx)) == uuid.Nil, "the old worker has not left")
}

func (c *checker) badInput(m *miner) {
	call := value(m.worker().SealCommit2(c.ctx, m.request.sector(), []byte("{}")))
	expectBadInput(m.awaitReturn(call).err)
}

func expectBadInput(err *storiface.CallError) {
	expect(err != nil && err.Code == storiface.ErrUnknown && strings.Contains(err.Message, "registered_proof"),
		"the worker returned %v", err)
}

// Bad inputs pass through every state of a stored call within milliseconds, so the kills hit them
// all. One valid call joins them for the last three kills, since each proof takes long. Every call
// that was answered must get its own result, unless it was running at two of the kills.
func (c *checker) randomKills(m *miner) {
	var bad []storiface.CallID
	var valid storiface.CallID
	crashes := map[uuid.UUID]int{}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 10 {
		w := m.worker()
		if round == 7 {
			valid = m.startSealing(c.ctx, w)
		}
		send := func() (storiface.CallID, error) { return w.SealCommit2(c.ctx, m.request.sector(), []byte("{}")) }
		bad = append(bad, value(send()))
		process := c.daemon.process.Process
		time.AfterFunc(time.Duration(random.IntN(200))*time.Millisecond, func() { _ = process.Kill() })
		for call, err := send(); err == nil; call, err = send() {
			bad = append(bad, call)
		}
		c.daemon.kill()
		c.noteCrashes(crashes)
		c.daemon.start()
	}
	for _, call := range append(bad, valid) {
		result := m.awaitReturn(call)
		switch err := result.err; {
		case crashes[call.ID] >= 2:
			expect(err != nil && err.Code == storiface.ErrTempWorkerRestart &&
				strings.Contains(err.Message, "crashed twice"), "after two crashes the worker returned %v", err)
		case call == valid:
			expect(err == nil, "the worker returned %v", err)
			c.judge(m, result.proof)
		default:
			expectBadInput(err)
		}
	}
	if crashes[valid.ID] >= 2 {
		c.judge(m, m.prove(c.ctx, m.worker()))
	}
	fmt.Printf("%d calls ", len(bad)+1)
}

// noteCrashes updates each call's count after a kill. A call that has seen one crash runs alone, so
// a kill can be the second of at most one call.
func (c *checker) noteCrashes(crashes map[uuid.UUID]int) {
	seconds := 0
	for id, count := range c.daemon.storedCrashes() {
		before := crashes[id]
		expect(count == before || count == before+1, "one kill took call %s from %d crashes to %d", id, before, count)
		if count == 2 && before == 1 {
			seconds++
		}
		crashes[id] = count
	}
	expect(seconds <= 1, "one kill was the second crash of %d calls", seconds)
}

func (c *checker) damagedSector(m *miner) {
	sector := abi.SectorID{Miner: m.request.miner, Number: m.challenges[0].SectorNumber}
	m.damaged.Store(uint64(sector.Number) + 1)
	defer m.damaged.Store(0)
	result := m.proveWindow(c.ctx, m.worker())
	expect(slices.Equal(result.Skipped, []abi.SectorID{sector}) && result.PoStProofs.ProofBytes == nil,
		"it gave %v", result)
}

func (c *checker) doctor() {
	// Its exit status depends on which kinds' keys are there.
	output, _ := c.daemon.command("doctor").CombinedOutput()
	text := string(output)
	expect(strings.Contains(text, "worker has the key") && strings.Contains(text, "store can be reached") &&
		!strings.Contains(text, "token.for"), "it said %s", text)
}

func (c *checker) secondDaemon() {
	output, err := c.daemon.command().CombinedOutput()
	expect(err != nil && strings.Contains(string(output), "in use by another daemon"), "it said %s", output)
}

// The daemon must keep answering until each miner has heard that its workers are gone.
func (c *checker) stop(miners []*miner) {
	var joined []*worker
	for _, m := range miners {
		m.worker()
		m.workers.Range(func(_, item any) bool {
			if w := item.(*worker); !slices.Contains(joined, w) && value(w.Session(c.ctx)) == w.session {
				joined = append(joined, w)
			}
			return true
		})
	}
	must(c.daemon.process.Process.Signal(syscall.SIGTERM))
	for _, w := range joined {
		for value(w.Session(c.ctx)) != uuid.Nil {
			time.Sleep(20 * time.Millisecond)
		}
	}
	must(c.daemon.process.Wait())
}
