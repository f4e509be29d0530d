// server REQUESTS [PROFILE]: serves so many requests from a child process, on loopback, with Go's
// own profiler writing to PROFILE. Prints its pid.
package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime/pprof"
	"sort"
	"strconv"
	"sync"
	"time"
)

const clients = 4

type item struct {
	Name string
	Made time.Time
}

//go:noinline
func makeItems() []item {
	items := make([]item, 200)
	for i := range items {
		items[i] = item{strconv.Itoa(i * 7919 % 1000), time.Now()}
	}
	return items
}

//go:noinline
func sortItems(items []item) {
	sort.Slice(items, func(a, b int) bool { return items[a].Name < items[b].Name })
}

//go:noinline
func digest(items []item) [32]byte {
	text, _ := json.Marshal(items)
	return sha256.Sum256(text)
}

func handle(response http.ResponseWriter, _ *http.Request) {
	items := makeItems()
	sortItems(items)
	fmt.Fprintf(response, "%x\n", digest(items))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func load(address string, requests int) {
	var group sync.WaitGroup
	for i := 0; i < clients; i++ {
		group.Add(1)
		go func() {
			client := http.Client{Transport: &http.Transport{}} // with no proxy
			for i := 0; i < requests/clients; i++ {
				response, err := client.Get("http://" + address)
				must(err)
				io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
			group.Done()
		}()
	}
	group.Wait()
}

func main() {
	if os.Args[1] == "load" {
		requests, _ := strconv.Atoi(os.Args[3])
		load(os.Args[2], requests)
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	if len(os.Args) > 2 {
		profile, err := os.Create(os.Args[2])
		must(err)
		must(pprof.StartCPUProfile(profile))
		defer pprof.StopCPUProfile()
	}
	go http.Serve(listener, http.HandlerFunc(handle))
	must(exec.Command(os.Args[0], "load", listener.Addr().String(), os.Args[1]).Run())
	fmt.Println(os.Getpid())
}
