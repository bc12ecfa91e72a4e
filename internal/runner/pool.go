package runner

import "sync"

// A workerPool runs each job at once, on an idle goroutine if it has one. Growing a new goroutine's stack to the depth of
// a request takes 7% of the CPU in bench. Closing the pool ends its goroutines.
type workerPool chan func()

// Go starts job as a task of group.
func (p workerPool) Go(group *sync.WaitGroup, job func()) {
	group.Add(1)
	task := func() {
		defer group.Done()
		job()
	}
	select {
	case p <- task:
	default:
		go func() {
			for next := task; next != nil; next = <-p {
				next()
			}
		}()
	}
}
