// Package page renders a result as one self-contained HTML page.
package page

import (
	"html/template"
	"io"

	cb "contextbench"
	"contextbench/report/internal/digest"
)

// Write renders r.
func Write(w io.Writer, r *cb.Result) error {
	const page = `<!doctype html><meta charset="utf-8"><title>Evaluation Results</title><h1>Evaluation Results</h1><table>
<tr>{{range .Header}}<th>{{.}}{{end}}{{range .Rows}}<tr>{{range .}}<td>{{.}}{{end}}{{end}}</table>`
	return template.Must(template.New("").Parse(page)).Execute(w, digest.Of(r, digest.Public).Summary)
}
