// Command miner drives a cuzk daemon with Lotus's own RPC client, RPC server and types.
//
// It plays one miner for each request file and starts the daemon itself. It checks the worker, and
// has the official verifier judge every proof. tests/conformance/run calls it.
package main

import (
	"flag"
	"fmt"
	"os"
)

type options struct {
	cuzk, keys, backend, reference, work, only string
}

// must ends the current check if there is an error.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func value[T any](result T, err error) T {
	must(err)
	return result
}

func expect(holds bool, format string, args ...any) {
	if !holds {
		panic(fmt.Errorf(format, args...))
	}
}

// attempt gives what ended body early, if anything did.
func attempt(body func()) (failure any) {
	defer func() { failure = recover() }()
	body()
	return nil
}

func main() {
	var given options
	flag.StringVar(&given.cuzk, "cuzk", "cuzk", "the daemon's program")
	flag.StringVar(&given.keys, "keys", "", "the folder of the keys")
	flag.StringVar(&given.backend, "backend", "cpu", "cpu or cuda")
	flag.StringVar(&given.reference, "reference", "reference", "the official verifier")
	flag.StringVar(&given.work, "work", "", "an empty folder for the daemon's files")
	flag.StringVar(&given.only, "only", "", "run only the checks that match this regular expression")
	flag.Parse()

	var miners []*miner
	for _, path := range flag.Args() {
		miners = append(miners, startMiner(readRequest(path)))
	}
	daemon := newDaemon(given, miners)
	failure := attempt(func() {
		daemon.start()
		checkAll(given, daemon, miners)
	})
	daemon.kill()
	if failure != nil {
		fmt.Printf("%s\nFAILED: %v\n", daemon.log(), failure)
		os.Exit(1)
	}
}
