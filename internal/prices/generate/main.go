// Generate updates list.json, the built-in prices, from LiteLLM's price file:
//
//	go generate ./internal/prices
//
// It takes the file from the newest litellm package, through pip, unless its argument is the path of a copy. A model
// that the file no longer has keeps its last prices, since it lives on in users' logs.
//
// supplement.json adds models that LiteLLM's file lacks, in the same format, each with its source. Once the file has a
// model, its prices win, and the model can be removed from the supplement.
package main

import (
	"archive/zip"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const listPath = "list.json"

//go:embed supplement.json
var supplementJSON []byte

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	source, date, err := read(args)
	if err != nil {
		return err
	}
	previous, err := os.ReadFile(listPath)
	if err != nil {
		return err
	}
	var file, list, supplement map[string]any
	if err := json.Unmarshal(supplementJSON, &supplement); err != nil {
		return fmt.Errorf("supplement.json: %w", err)
	}
	if err := json.Unmarshal(source, &file); err != nil {
		return fmt.Errorf("LiteLLM's file: %w", err)
	}
	if err := json.Unmarshal(previous, &list); err != nil {
		return fmt.Errorf("%s: %w", listPath, err)
	}
	text, err := format(update(list, supplement, file), date)
	if err != nil {
		return err
	}
	return os.WriteFile(listPath, text, 0o644)
}

// read returns LiteLLM's file and its date.
func read(args []string) ([]byte, time.Time, error) {
	if len(args) == 0 {
		data, err := download()
		return data, time.Now(), err
	}
	info, err := os.Stat(args[0])
	if err != nil {
		return nil, time.Time{}, err
	}
	data, err := os.ReadFile(args[0])
	return data, info.ModTime(), err
}

func download() ([]byte, error) {
	dir, err := os.MkdirTemp("", "litellm")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	pip := exec.Command("python3", "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest", dir, "litellm")
	if output, err := pip.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("pip: %w\n%s", err, output)
	}
	wheels, _ := filepath.Glob(filepath.Join(dir, "*.whl"))
	if len(wheels) != 1 {
		return nil, fmt.Errorf("pip left %d wheels, not one", len(wheels))
	}
	wheel, err := zip.OpenReader(wheels[0])
	if err != nil {
		return nil, err
	}
	defer wheel.Close()
	return fs.ReadFile(wheel, "litellm/model_prices_and_context_window_backup.json")
}
