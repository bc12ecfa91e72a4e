//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// replay measures the replay of generated logs of Claude Code, and fails where that needs more than is promised.
func replay(binary, dir string) {
	const storeLimit = 5 // times the log
	fmt.Println("| Logs | Size | Store | CPU | Peak memory | Limit |\n|---|--:|--:|--:|--:|--:|")
	for _, w := range []struct{ conversations, steps, limit int }{{1, 300, 150}, {200, 150, 400}} {
		logs, store := filepath.Join(dir, "logs"), filepath.Join(dir, "store")
		check(os.RemoveAll(store))
		check(os.MkdirAll(logs, 0o700))
		for session := range w.conversations {
			writeSession(logs, session, w.steps)
		}
		used := measure(binary, "--upstream", "offline", "--dataset", logs, "--reducer", "mask:10", "--cache-dir", store, "--save", dir+"/run.json")
		size, stored := sizeOf(logs), sizeOf(store)
		fmt.Printf("| %d × %d steps | %.1f MB | %.1f × | %.0f s | %.0f MiB | %d MiB |\n",
			w.conversations, w.steps, size/1e6, stored/size, used.seconds, used.mebibytes, w.limit)
		if used.mebibytes > float64(w.limit) || stored > storeLimit*size {
			log.Panicf("that is over the limit of %d MiB, or of a store %d times the log", w.limit, storeLimit)
		}
	}
}

// writeSession logs an agent that reads 2 KB of a book at each step, where the step before told it to.
func writeSession(dir string, session, steps int) {
	type object = map[string]any
	random, book := rand.New(rand.NewPCG(uint64(session), 0)), opticks()
	file := must(os.Create(filepath.Join(dir, fmt.Sprint(session, ".jsonl"))))
	buffered := bufio.NewWriter(file)
	now, lines := time.Date(2026, 3, 1, 3*session, 0, 0, 0, time.UTC), 0
	write := func(role string, message object) {
		message["role"], now, lines = role, now.Add(5*time.Second), lines+1
		check(json.NewEncoder(buffered).Encode(object{
			"type": role, "sessionId": fmt.Sprint(session), "timestamp": now, "message": message,
			"uuid": fmt.Sprint(session, "-", lines), "parentUuid": fmt.Sprint(session, "-", lines-1),
		}))
	}
	write("user", object{"content": fmt.Sprintf("Check the proofs of edition %d.", session)})
	cached, fresh, path := 0, 20_000, "pages/start.txt"
	for step := range steps {
		id := fmt.Sprint(session, "_", step)
		write("assistant", object{
			"id": "msg_" + id, "model": "claude-sonnet-4-6",
			"content": []object{{"type": "tool_use", "id": "toolu_" + id, "name": "Read", "input": object{"file_path": path}}},
			"usage":   object{"input_tokens": 3, "cache_read_input_tokens": cached, "cache_creation_input_tokens": fresh, "output_tokens": 40},
		})
		start := random.IntN(len(book) - 2000)
		path = fmt.Sprintf("pages/%d.txt", random.Int32())
		text := strings.ToValidUTF8(book[start:start+2000], "") + "\nContinued in " + path
		write("user", object{"content": []object{{"type": "tool_result", "tool_use_id": "toolu_" + id, "content": text}}})
		cached, fresh = cached+fresh, 40+len(text)*2/7
	}
	check(buffered.Flush())
	check(file.Close())
}

func sizeOf(dir string) (bytes float64) {
	check(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			bytes += float64(must(entry.Info()).Size())
		}
		return err
	}))
	return bytes
}
