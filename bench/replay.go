//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// lineUps are the replays that are measured, each as the arguments that come before the folder of logs.
var lineUps = []struct {
	name string
	args []string
}{
	{"baseline only", []string{"--upstream", "offline", "--dataset"}},
	{"with mask:10 and cap:2000", []string{"replay", "--reducer", "mask:10,cap:2000"}},
	{"the default line-up", []string{"replay"}},
}

// replayFolder measures the replay of real logs. If ccusage is not empty, it also measures that program on the same logs.
func replayFolder(binary, dir, logs, ccusage string, runs int) {
	home := filepath.Join(dir, "home") // ccusage reads the home folder, so both programs get one with only these logs
	check(os.CopyFS(filepath.Join(home, ".claude", "projects"), os.DirFS(logs)))
	os.Clearenv()
	check(os.Setenv("HOME", home))
	logs = filepath.Join(home, ".claude", "projects")
	var peer []float64
	seconds, peaks := make([][]float64, len(lineUps)), make([][]float64, len(lineUps))
	for range runs { // by turns, so that a change in the machine's speed meets all alike
		if ccusage != "" {
			peer = append(peer, measure(ccusage, "claude", "daily", "--offline").seconds)
		}
		for i, lineUp := range lineUps {
			used := measure(binary, append(lineUp.args, logs)...)
			seconds[i], peaks[i] = append(seconds[i], used.seconds), append(peaks[i], used.mebibytes)
		}
	}
	fmt.Printf("| %.0f MB of logs | CPU | Times ccusage | Peak memory |\n|---|--:|--:|--:|\n", sizeOf(logs)/1e6)
	if peer != nil {
		fmt.Printf("| ccusage | %.2f s | | |\n", median(peer))
	}
	for i, lineUp := range lineUps {
		ratio := ""
		if peer != nil {
			ratio = fmt.Sprintf("%.1f", median(seconds[i])/median(peer))
		}
		fmt.Printf("| %s | %.2f s | %s | %.0f MiB |\n", lineUp.name, median(seconds[i]), ratio, median(peaks[i]))
	}
}

// A logShape describes generated logs of Claude Code.
type logShape struct {
	name                             string
	conversations, steps, resultSize int
	images                           bool
}

var logShapes = []logShape{
	{"1,000 steps", 1, 1000, 2000, false}, {"10,000 steps", 1, 10_000, 2000, false},
	{"100 screenshots", 1, 100, 100, true}, {"1,000 screenshots", 1, 1000, 100, true},
	{"one line of 50 MB", 1, 2, 50e6, false},
	{"600 conversations of 150 steps", 600, 150, 5500, false},
}

// replayGenerated shows how time and memory grow with the logs.
func replayGenerated(binary, dir string) {
	fmt.Println("| Logs | Size | Baseline only | With mask:10 and cap:2000 | Default line-up |\n|---|--:|--:|--:|--:|")
	for i, shape := range logShapes {
		logs := filepath.Join(dir, "logs")
		measure(must(os.Executable()), "logs", strconv.Itoa(i), logs)
		fmt.Printf("| %s | %.0f MB ", shape.name, sizeOf(logs)/1e6)
		for _, lineUp := range lineUps {
			used := measure(binary, append(lineUp.args, logs)...)
			fmt.Printf("| %.2f s, %.0f MiB ", used.seconds, used.mebibytes)
		}
		fmt.Println("|")
	}
}

// writeAll replaces what is in dir with the logs of all the conversations.
func (s logShape) writeAll(dir string) {
	check(os.RemoveAll(dir))
	check(os.MkdirAll(dir, 0o700))
	for session := range s.conversations {
		s.write(dir, session)
	}
}

// write logs an agent that reads a stretch of a book at each step, where the step before told it to.
func (s logShape) write(dir string, session int) {
	type object = map[string]any
	random, book := rand.NewChaCha8([32]byte{byte(session), byte(session >> 8)}), strings.ToValidUTF8(opticks(), "")
	books := strings.Repeat(book, 2+s.resultSize/len(book))
	file := must(os.Create(filepath.Join(dir, fmt.Sprint(session, ".jsonl"))))
	buffered := bufio.NewWriter(file)
	now, lines := time.Date(2026, 3, 1, 3*session, 0, 0, 0, time.UTC), 0
	write := func(role string, message object, echo string) {
		message["role"], now, lines = role, now.Add(5*time.Second), lines+1
		var parent any
		if lines > 1 {
			parent = fmt.Sprint(session, "-", lines-1)
		}
		check(json.NewEncoder(buffered).Encode(object{
			"type": role, "sessionId": fmt.Sprint(session), "timestamp": now, "message": message, "toolUseResult": echo,
			"uuid": fmt.Sprint(session, "-", lines), "parentUuid": parent,
		}))
	}
	write("user", object{"content": fmt.Sprintf("Check the proofs of edition %d.", session)}, "")
	cached, fresh, path := 0, 20_000, "pages/start.txt"
	for step := range s.steps {
		id := fmt.Sprint(session, "_", step)
		write("assistant", object{
			"id": "msg_" + id, "model": "claude-sonnet-4-6",
			"content": []object{{"type": "tool_use", "id": "toolu_" + id, "name": "Read", "input": object{"file_path": path}}},
			"usage":   object{"input_tokens": 3, "cache_read_input_tokens": cached, "cache_creation_input_tokens": fresh, "output_tokens": 40},
		}, "")
		if step == s.steps-1 {
			break
		}
		start := int(random.Uint64() % uint64(len(book)))
		path = fmt.Sprintf("pages/%d.txt", random.Uint64()>>33)
		text := strings.ToValidUTF8(books[start:start+s.resultSize], "") + "\nContinued in " + path
		var content any = text
		if cached, fresh = cached+fresh, 40+len(text)*2/7; s.images {
			image := make([]byte, 75_000)
			_, _ = random.Read(image) // it never fails
			source := object{"type": "base64", "media_type": "image/png", "data": image}
			content, fresh = []object{{"type": "text", "text": text}, {"type": "image", "source": source}}, fresh+1500
		}
		echo := text // Claude Code logs a result twice, unless it is large
		if len(text) > 1e6 {
			echo = ""
		}
		write("user", object{"content": []object{{"type": "tool_result", "tool_use_id": "toolu_" + id, "content": content}}}, echo)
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
