// Calls a daemon as Curio does: with Go's gRPC library, on one lazy connection, and with three tries
// for each task and no pause between them.
//
//	cuzk-curio ADDRESS
//
// Each line of standard input, such as "48 porep.pb", starts that many tasks with the request in that
// file. Each try that ends prints the file, the try's number, its outcome and its milliseconds.
package main

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	tries        = 3
	proveTimeout = 30 * time.Minute
	largestBytes = 256 << 20
	proveMethod  = "/cuzk.v1.ProvingEngine/Prove"
	wrappedField = 1 // ProveRequest.submit and ProveResponse.result.
	statusField  = 2 // AwaitProofResponse.status.
)

var jobStatuses = []string{"UNKNOWN", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"}

// encoded passes messages through as bytes, so that all tasks of one file share its memory.
type encoded struct{}

func (encoded) Name() string                        { return "proto" }
func (encoded) Marshal(message any) ([]byte, error) { return message.([]byte), nil }
func (encoded) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = append([]byte(nil), data...)
	return nil
}

// field returns what follows the tag of a message's field, or nil if there is no such field.
func field(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			log.Fatal("the response is not a protobuf message")
		}
		if number == wanted {
			return message[protowire.SizeTag(number):length]
		}
		message = message[length:]
	}
	return nil
}

// prove returns the job's status, or else the gRPC code with which the call failed.
func prove(connection *grpc.ClientConn, request []byte) string {
	ctx, cancel := context.WithTimeout(context.Background(), proveTimeout)
	defer cancel()
	var response []byte
	if err := connection.Invoke(ctx, proveMethod, request, &response); err != nil {
		log.Print(err)
		return status.Code(err).String()
	}
	result, _ := protowire.ConsumeBytes(field(response, wrappedField))
	number, _ := protowire.ConsumeVarint(field(result, statusField))
	return jobStatuses[number]
}

// A job that the daemon has judged ends its task, because the checks use some that cannot be proved.
func runTask(connection *grpc.ClientConn, name string, request []byte) {
	for try := 1; try <= tries; try++ {
		start := time.Now()
		outcome := prove(connection, request)
		fmt.Println(name, try, outcome, time.Since(start).Milliseconds())
		if outcome == "COMPLETED" || outcome == "FAILED" {
			return
		}
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: cuzk-curio ADDRESS")
	}
	connection, err := grpc.NewClient(os.Args[1],
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(encoded{}),
			grpc.MaxCallSendMsgSize(largestBytes), grpc.MaxCallRecvMsgSize(largestBytes)))
	if err != nil {
		log.Fatal(err)
	}
	var tasks sync.WaitGroup
	requests := map[string][]byte{}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var count int
		var name string
		if _, err := fmt.Sscan(lines.Text(), &count, &name); err != nil {
			log.Fatalf("%q is not a count and a file: %v", lines.Text(), err)
		}
		if requests[name] == nil {
			job, err := os.ReadFile(name)
			if err != nil {
				log.Fatal(err)
			}
			tag := protowire.AppendTag(nil, wrappedField, protowire.BytesType)
			requests[name] = protowire.AppendBytes(tag, job)
		}
		request := requests[name]
		for range count {
			tasks.Go(func() { runTask(connection, name, request) })
		}
	}
	tasks.Wait()
}
