// Fakehub serves a folder on loopback as the Hugging Face Hub would, and prints the value for HF_ENDPOINT.
// Give its clients an XDG_CACHE_HOME of their own, or they will later take its files for the real ones.
//
//	go run ./dataset/internal/hub/hubtest/fakehub [-port N] FOLDER
package main

import (
	"flag"
	"fmt"
	"log"

	"contextbench/dataset/internal/hub/hubtest"
)

func main() {
	log.SetFlags(0)
	port := flag.Int("port", 0, "the port to listen on (default: any free one)")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: fakehub [-port N] FOLDER")
	}
	hub, err := hubtest.Start(flag.Arg(0), hubtest.Options{Addr: fmt.Sprintf("127.0.0.1:%d", *port)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hub.URL)
	select {}
}
