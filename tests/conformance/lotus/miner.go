package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/filecoin-project/go-address"
	commcid "github.com/filecoin-project/go-fil-commcid"
	"github.com/filecoin-project/go-jsonrpc"
	"github.com/filecoin-project/go-jsonrpc/auth"
	"github.com/filecoin-project/go-state-types/abi"
	"github.com/filecoin-project/lotus/api"
	"github.com/filecoin-project/lotus/api/client"
	"github.com/filecoin-project/lotus/storage/sealer/sealtasks"
	"github.com/filecoin-project/lotus/storage/sealer/storiface"
	"github.com/google/uuid"
)

const (
	daemonsToken = "token.for.the.daemon"
	minersToken  = "token.for.the.miner"
	patience     = 20 * time.Minute
)

type worker struct {
	api.Worker
	url     string
	session uuid.UUID
	info    storiface.WorkerInfo
}

type returned struct {
	proof []byte
	err   *storiface.CallError
}

// miner serves the part of Lotus's miner API that a worker uses. It has one request to prove.
type miner struct {
	api.StorageMinerStub
	request    *request
	challenges []storiface.PostSectorChallenge
	url        string
	session    uuid.UUID
	// This is one more than the number of a sector whose vanilla proof is served with a changed bit.
	damaged atomic.Uint64
	// These hold a *worker for each task type, and a channel of one returned for each call.
	workers, returns sync.Map
}

var _ api.StorageMiner = (*miner)(nil)

func startMiner(r *request) *miner {
	m := &miner{request: r, session: uuid.New()}
	if r.task == sealtasks.TTGenerateWindowPoSt || r.task == sealtasks.TTGenerateWinningPoSt {
		m.challenges = r.challenges()
	}
	rpc := jsonrpc.NewServer(jsonrpc.WithServerErrors(api.RPCErrors))
	rpc.Register("Filecoin", api.PermissionedStorMinerAPI(m))
	routes := http.NewServeMux()
	routes.Handle("POST /rpc/v0", rpc)
	routes.HandleFunc("POST /remote/vanilla/single", m.serveVanillaProof)
	m.url = httptest.NewServer(&auth.Handler{Verify: m.AuthVerify, Next: routes.ServeHTTP}).URL
	return m
}

func (m *miner) AuthVerify(_ context.Context, token string) ([]auth.Permission, error) {
	if token != daemonsToken && token != minersToken {
		return nil, errors.New("JWT Verification failed")
	}
	return api.AllPermissions, nil
}

func (m *miner) Version(context.Context) (api.APIVersion, error) {
	return api.APIVersion{Version: "test", APIVersion: api.MinerAPIVersion0}, nil
}

func (m *miner) Session(context.Context) (uuid.UUID, error) { return m.session, nil }

func (m *miner) ActorAddress(context.Context) (address.Address, error) {
	return address.NewIDAddress(uint64(m.request.miner))
}

func (m *miner) ActorSectorSize(context.Context, address.Address) (abi.SectorSize, error) {
	return m.request.size, nil
}

func dialWorker(url, token string) api.Worker {
	header := http.Header{"Authorization": {"Bearer " + token}}
	remote, _, err := client.NewWorkerRPCV0(context.Background(), url, header)
	must(err)
	return remote
}

func (m *miner) WorkerConnect(ctx context.Context, url string) error {
	failure := attempt(func() {
		remote := dialWorker(url, minersToken)
		version := value(remote.Version(ctx))
		expect(version.EqMajorMinor(api.WorkerAPIVersion0), "the worker has version %s", version)
		joined := &worker{remote, url, value(remote.Session(ctx)), value(remote.Info(ctx))}
		for task := range value(remote.TaskTypes(ctx)) {
			m.workers.Store(task, joined)
		}
	})
	if failure != nil {
		return fmt.Errorf("%v", failure)
	}
	return nil
}

func (m *miner) StorageLocal(context.Context) (map[storiface.ID]string, error) {
	return map[storiface.ID]string{"store": "/store"}, nil
}

func (m *miner) StorageList(context.Context) (map[storiface.ID][]storiface.Decl, error) {
	return map[storiface.ID][]storiface.Decl{"store": nil}, nil
}

func (m *miner) StorageInfo(_ context.Context, id storiface.ID) (storiface.StorageInfo, error) {
	return storiface.StorageInfo{ID: id, URLs: []string{m.url + "/remote"}, CanStore: true}, nil
}

func (m *miner) StorageFindSector(_ context.Context, sector abi.SectorID, types storiface.SectorFileType,
	_ abi.SectorSize, _ bool) ([]storiface.SectorStorageInfo, error) {
	if sector.Miner != m.request.miner || types != storiface.FTSealed|storiface.FTCache {
		return nil, nil
	}
	return []storiface.SectorStorageInfo{{ID: "store", BaseURLs: []string{m.url + "/remote"}}}, nil
}

// Lotus's own handler cannot be imported without its Rust library.
func (m *miner) serveVanillaProof(w http.ResponseWriter, r *http.Request) {
	var asked struct {
		Miner     abi.ActorID
		Sector    storiface.PostSectorChallenge
		ProofType abi.RegisteredPoStProof
	}
	err := json.NewDecoder(r.Body).Decode(&asked)
	isOurs := err == nil && asked.Miner == m.request.miner && asked.ProofType == m.request.postType()
	for i, sector := range m.challenges {
		if isOurs && sector.SectorNumber == asked.Sector.SectorNumber && reflect.DeepEqual(sector, asked.Sector) {
			element := bytes.Clone(m.request.strings[fieldVanillaProofs][i])
			if m.damaged.Load() == uint64(sector.SectorNumber)+1 {
				element[200] ^= 1
			}
			_, _ = w.Write(element)
			return
		}
	}
	http.Error(w, "no such sector and challenge", http.StatusInternalServerError)
}

func (m *miner) mailbox(call storiface.CallID) chan returned {
	box, _ := m.returns.LoadOrStore(call, make(chan returned, 1))
	return box.(chan returned)
}

func (m *miner) deliver(task sealtasks.TaskType, call storiface.CallID, result returned) error {
	if task != m.request.task {
		return errors.New("the result came by another method")
	}
	select {
	case m.mailbox(call) <- result:
	default: // The worker may repeat a result after a crash.
	}
	return nil
}

func (m *miner) ReturnSealCommit2(_ context.Context, call storiface.CallID, proof storiface.Proof,
	err *storiface.CallError) error {
	return m.deliver(sealtasks.TTCommit2, call, returned{proof, err})
}

func (m *miner) ReturnProveReplicaUpdate2(_ context.Context, call storiface.CallID,
	proof storiface.ReplicaUpdateProof, err *storiface.CallError) error {
	return m.deliver(sealtasks.TTProveReplicaUpdate2, call, returned{proof, err})
}

// worker waits until a live worker offers the request's task.
func (m *miner) worker() *worker {
	for start := time.Now(); time.Since(start) < 5*time.Minute; time.Sleep(20 * time.Millisecond) {
		if found, ok := m.workers.Load(m.request.task); ok {
			joined := found.(*worker)
			if session, err := joined.Session(context.Background()); err == nil && session == joined.session {
				return joined
			}
		}
	}
	panic(fmt.Errorf("no worker offers %s", m.request.task))
}

func (m *miner) startSealing(ctx context.Context, w *worker) storiface.CallID {
	r := m.request
	if r.task == sealtasks.TTCommit2 {
		return value(w.SealCommit2(ctx, r.sector(), r.commit1()))
	}
	return value(w.ProveReplicaUpdate2(ctx, r.sector(),
		value(commcid.ReplicaCommitmentV1ToCID(r.strings[fieldCommROld][0])),
		value(commcid.ReplicaCommitmentV1ToCID(r.strings[fieldCommRNew][0])),
		value(commcid.DataCommitmentV1ToCID(r.strings[fieldCommDNew][0])), r.strings[fieldVanillaProofs]))
}

func (m *miner) awaitReturn(call storiface.CallID) returned {
	select {
	case result := <-m.mailbox(call):
		return result
	case <-time.After(patience):
		panic(fmt.Errorf("the call %s was never returned", call))
	}
}

func (m *miner) awaitProof(call storiface.CallID) []byte {
	result := m.awaitReturn(call)
	expect(result.err == nil, "the worker returned %v", result.err)
	return result.proof
}

func (m *miner) proveWindow(ctx context.Context, w *worker) storiface.WindowPoStResult {
	r := m.request
	return value(w.GenerateWindowPoSt(ctx, r.postType(), r.miner, m.challenges,
		int(r.integers[fieldPartition]), r.strings[fieldRandomness][0]))
}

func (m *miner) prove(ctx context.Context, w *worker) []byte {
	r := m.request
	switch r.task {
	case sealtasks.TTGenerateWindowPoSt:
		result := m.proveWindow(ctx, w)
		expect(result.Skipped == nil && result.PoStProofs.PoStProof == r.postType(), "it gave %v", result)
		return result.PoStProofs.ProofBytes
	case sealtasks.TTGenerateWinningPoSt:
		proofs := value(w.GenerateWinningPoSt(ctx, r.postType(), r.miner, m.challenges,
			r.strings[fieldRandomness][0]))
		expect(len(proofs) == 1 && proofs[0].PoStProof == r.postType(), "it gave %v", proofs)
		return proofs[0].ProofBytes
	default:
		return m.awaitProof(m.startSealing(ctx, w))
	}
}
