//go:build unix

// Bench measures what context-bench itself costs, beside a client that only decodes and posts.
// Run it in the repository's root: go run ./bench, or go run ./bench replay [FOLDER] for the replay of logs.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var apis = [...]string{"chat", "messages", "responses"}

type workload struct{ records, bytes, workers int }

func (w workload) String() string {
	return message.NewPrinter(language.English).Sprintf("%d × %d KB, %d workers", w.records, w.bytes/1000, w.workers)
}

func main() {
	runs := flag.Int("runs", 5, "runs of each program on the smaller workloads, of which the median is shown")
	ccusage := flag.String("ccusage", "", "the path of ccusage's own binary, to measure beside the replay of a folder")
	flag.Parse()
	if args := flag.Args(); len(args) == 4 && args[0] == "floor" {
		floor(args[1], args[2], must(strconv.Atoi(args[3])))
		return
	} else if len(args) == 3 && args[0] == "logs" {
		logShapes[must(strconv.Atoi(args[1]))].writeAll(args[2])
		return
	}
	dir := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(dir)

	binary, data := filepath.Join(dir, "context-bench"), filepath.Join(dir, "data.jsonl")
	measure("go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/context-bench") // as it is released
	if flag.Arg(0) == "replay" {
		if flag.NArg() > 1 {
			replayFolder(binary, dir, flag.Arg(1), *ccusage, *runs)
		} else {
			replayGenerated(binary, dir)
		}
		return
	}
	harness := func(url, api string, w workload) usage {
		return measure(binary, "--proxy", url, "--api", api, "--dataset", data,
			"--max-workers", strconv.Itoa(w.workers), "--save", dir+"/run.json")
	}

	url := serve(0)
	fmt.Println("| Workload | Floor CPU | Chat | Messages | Responses | Our peak memory |\n|---|--:|--:|--:|--:|--:|")
	for _, row := range []struct {
		workload
		runs int
	}{{workload{2000, 6000, 32}, *runs}, {workload{100, 500_000, 8}, *runs}, {workload{20_000, 6000, 32}, 1}, {workload{1000, 500_000, 8}, 1}} {
		row.write(data)
		var floors []float64
		var seconds, peaks [len(apis)][]float64
		for range row.runs { // by turns, so that a change in the machine's speed meets all alike
			floors = append(floors, measure(must(os.Executable()), "floor", url, data, strconv.Itoa(row.workers)).seconds)
			for i, api := range apis {
				used := harness(url, api, row.workload)
				seconds[i], peaks[i] = append(seconds[i], used.seconds), append(peaks[i], used.mebibytes)
			}
		}
		fmt.Printf("| %v | %.2f s ", row.workload, median(floors))
		peak := 0.0
		for i := range apis {
			fmt.Printf("| %.2f × ", median(seconds[i])/median(floors))
			peak = max(peak, median(peaks[i]))
		}
		fmt.Printf("| %.0f MiB |\n", peak)
	}

	w := workload{2000, 6000, 256}
	w.write(data)
	harness(serve(200*time.Millisecond), apis[0], w)
	var run struct{ Summary map[string]map[string]float64 }
	check(json.Unmarshal(must(os.ReadFile(dir+"/run.json")), &run))
	fmt.Printf("\nMedian reported for a true 200 ms (%v): %.1f ms\n", w, 1000*run.Summary["127.0.0.1"]["latency_median"])
	fmt.Printf("Size of the binary: %.1f MB\n", float64(must(os.Stat(binary)).Size())/1e6)
}

// opticks returns Newton's book, which ships with Go.
var opticks = sync.OnceValue(func() string {
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	return string(must(os.ReadFile(filepath.Join(root, "src/testdata/Isaac.Newton-Opticks.txt"))))
})

// write makes a file of records, each with another stretch of the book.
func (w workload) write(path string) {
	book := strings.Repeat(opticks(), 2)
	file := must(os.Create(path))
	buffered := bufio.NewWriter(file)
	for i := range w.records {
		start := i * 7919 % (len(book) - w.bytes)
		check(json.NewEncoder(buffered).Encode(map[string]any{
			"id": i, "context": strings.ToValidUTF8(book[start:start+w.bytes], ""), "question": "What is refracted?", "answer": "light",
		}))
	}
	check(buffered.Flush())
	check(file.Close())
}

type usage struct{ seconds, mebibytes float64 }

// measure runs a program. Linux counts our own peak memory as the least of its, so this process must stay small.
func measure(program string, args ...string) usage {
	var stderr bytes.Buffer
	command := exec.Command(program, args...)
	command.Stderr = &stderr
	if err := command.Run(); err != nil {
		log.Panicf("%s: %v\n%s", program, err, &stderr)
	}
	state := command.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // it counts bytes
		peak /= 1024
	}
	return usage{(state.UserTime() + state.SystemTime()).Seconds(), peak}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
