package main

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"os"

	commcid "github.com/filecoin-project/go-fil-commcid"
	"github.com/filecoin-project/go-state-types/abi"
	"github.com/filecoin-project/lotus/storage/sealer/sealtasks"
	"github.com/filecoin-project/lotus/storage/sealer/storiface"
	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers of SubmitProofRequest in src/frontends/grpc/cuzk.proto.
const (
	fieldKind, fieldSectorSize, fieldProofType  = 2, 3, 4
	fieldVanillaProof, fieldVanillaProofs       = 10, 11
	fieldSectorNumber, fieldMiner               = 20, 21
	fieldRandomness, fieldPartition             = 22, 23
	fieldCommROld, fieldCommRNew, fieldCommDNew = 30, 31, 32
)

// message holds the fields of a Protocol Buffers message that has only integers and byte strings.
type message struct {
	integers map[protowire.Number]uint64
	strings  map[protowire.Number][][]byte
}

func parseMessage(data []byte) message {
	parsed := message{map[protowire.Number]uint64{}, map[protowire.Number][][]byte{}}
	for len(data) > 0 {
		field, kind, length := protowire.ConsumeField(data)
		must(protowire.ParseError(length))
		_, _, tag := protowire.ConsumeTag(data)
		if kind == protowire.VarintType {
			parsed.integers[field], _ = protowire.ConsumeVarint(data[tag:])
		} else if kind == protowire.BytesType {
			item, _ := protowire.ConsumeBytes(data[tag:])
			parsed.strings[field] = append(parsed.strings[field], item)
		}
		data = data[length:]
	}
	return parsed
}

// request is a file that `reference request` or `cuzk-bench sample` wrote.
type request struct {
	message
	path  string
	task  sealtasks.TaskType
	miner abi.ActorID
	size  abi.SectorSize
}

func readRequest(path string) *request {
	fields := parseMessage(value(os.ReadFile(path)))
	tasks := []sealtasks.TaskType{sealtasks.TTCommit2, sealtasks.TTProveReplicaUpdate2,
		sealtasks.TTGenerateWindowPoSt, sealtasks.TTGenerateWinningPoSt}
	return &request{fields, path, tasks[fields.integers[fieldKind]-1],
		abi.ActorID(fields.integers[fieldMiner]), abi.SectorSize(fields.integers[fieldSectorSize])}
}

func (r *request) sealType() abi.RegisteredSealProof {
	return abi.RegisteredSealProof_StackedDrg2KiBV1_1 + abi.RegisteredSealProof(r.integers[fieldProofType]%5)
}

func (r *request) postType() abi.RegisteredPoStProof {
	return abi.RegisteredPoStProof(r.integers[fieldProofType])
}

func (r *request) sector() storiface.SectorRef {
	id := abi.SectorID{Miner: r.miner, Number: abi.SectorNumber(r.integers[fieldSectorNumber])}
	return storiface.SectorRef{ID: id, ProofType: r.sealType()}
}

func (r *request) commit1() storiface.Commit1Out {
	var wrapper struct{ Phase1Out []byte }
	must(json.Unmarshal(r.strings[fieldVanillaProof][0], &wrapper))
	return wrapper.Phase1Out
}

// challenges gives what a miner would derive for today's PoSt types, in the order of the elements.
func (r *request) challenges() []storiface.PostSectorChallenge {
	count := 10
	if r.task == sealtasks.TTGenerateWinningPoSt {
		count = 66
	}
	var all []storiface.PostSectorChallenge
	for _, element := range r.strings[fieldVanillaProofs] {
		sector := storiface.PostSectorChallenge{
			SealProof:    r.sealType(),
			SectorNumber: abi.SectorNumber(binary.LittleEndian.Uint64(element)),
			SealedCID:    value(commcid.ReplicaCommitmentV1ToCID(element[8:40])),
		}
		for index := range count {
			seed := append(append([]byte{}, r.strings[fieldRandomness][0]...), element[:8]...)
			hash := sha256.Sum256(binary.LittleEndian.AppendUint64(seed, uint64(index)))
			leaf := binary.LittleEndian.Uint64(hash[:]) % (uint64(r.size) / 32)
			sector.Challenge = append(sector.Challenge, leaf)
		}
		all = append(all, sector)
	}
	return all
}
