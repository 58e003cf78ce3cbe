package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

func grpcClient(socket string) *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	transport.DialContext = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", socket)
	}
	return &http.Client{Transport: transport}
}

// proveOverGrpc calls Prove, whose request and response each wrap their content in field 1.
func proveOverGrpc(ctx context.Context, client *http.Client, r *request) {
	const header, fieldProof, fieldError = 5, 3, 4
	body := protowire.AppendTag(make([]byte, header), 1, protowire.BytesType)
	body = protowire.AppendBytes(body, r.encoded)
	binary.BigEndian.PutUint32(body[1:], uint32(len(body)-header))
	call := value(http.NewRequestWithContext(ctx, "POST", "http://localhost/cuzk.v1.ProvingEngine/Prove",
		bytes.NewReader(body)))
	call.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	response := value(client.Do(call))
	defer response.Body.Close()
	answer := value(io.ReadAll(response.Body))
	expect(len(answer) > header, "Prove gave %v %v", response.Header, response.Trailer)
	result := parseMessage(parseMessage(answer[header:]).strings[1][0])
	expect(len(result.strings[fieldProof]) == 1, "Prove gave %s", result.strings[fieldError])
}

// measure gives the milliseconds from when the request starts to leave, so that the caller's own
// encoding is left out, and the most MiB that the daemon had resident meanwhile.
func measure(d *daemon, prove func(context.Context)) (float64, float64) {
	folder := fmt.Sprintf("/proc/%d/", d.process.Process.Pid)
	done, peak := make(chan struct{}), make(chan int)
	go func() {
		most := 0
		for {
			var size, resident int
			_, _ = fmt.Sscan(string(value(os.ReadFile(folder+"statm"))), &size, &resident)
			most = max(most, resident)
			select {
			case <-done:
				peak <- most
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	var start time.Time
	trace := &httptrace.ClientTrace{GetConn: func(string) { start = time.Now() }}
	prove(httptrace.WithClientTrace(context.Background(), trace))
	elapsed := time.Since(start)
	close(done)
	return elapsed.Seconds() * 1000, float64(<-peak*os.Getpagesize()) / (1 << 20)
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// The two ways take turns, after one round that loads the key.
func benchmark(d *daemon, miners []*miner, rounds int) {
	client := grpcClient(d.path("cuzk.sock"))
	fmt.Printf("Medians of %d rounds. Memory is the daemon's peak resident size, read every 5 ms.\n", rounds)
	fmt.Printf("%-16s %10s %10s %10s %10s %10s %10s\n", "request",
		"gRPC ms", "Lotus ms", "more ms", "gRPC MiB", "Lotus MiB", "more MiB")
	for _, m := range miners {
		w := m.worker()
		ways := []func(context.Context){
			func(ctx context.Context) { proveOverGrpc(ctx, client, m.request) },
			func(ctx context.Context) { m.prove(ctx, w) },
		}
		var times, sizes [2][]float64
		for round := range rounds + 1 {
			for way, prove := range ways {
				if ms, mib := measure(d, prove); round > 0 {
					times[way], sizes[way] = append(times[way], ms), append(sizes[way], mib)
				}
			}
		}
		name := m.request.task.Short() + " " + strings.ReplaceAll(m.request.size.ShortString(), " ", "")
		fmt.Printf("%-16s %10.1f %10.1f %10.1f %10.0f %10.0f %10.0f\n", name,
			median(times[0]), median(times[1]), median(times[1])-median(times[0]),
			median(sizes[0]), median(sizes[1]), median(sizes[1])-median(sizes[0]))
	}
}
