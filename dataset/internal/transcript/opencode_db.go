package transcript

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite" // the driver

	"contextbench/dataset/internal/records"
)

// opencodeQuery gives each message with its parts, in the order of the conversations.
const opencodeQuery = `
	SELECT s.id, coalesce(s.parent_id, ''), s.directory, m.id, m.data,
		(SELECT '[' || coalesce(group_concat(p.data, ',' ORDER BY p.id), '') || ']' FROM part p WHERE p.message_id = m.id)
	FROM message m JOIN session s ON s.id = m.session_id
	ORDER BY m.session_id, m.time_created, m.id`

func isOpencodeDatabase(f File) bool {
	const header = "SQLite format 3\x00"
	start := make([]byte, len(header))
	if _, err := f.Data.ReadAt(start, 0); err != nil || string(start) != header {
		return false
	}
	name := filepath.Base(f.Path)
	named, _ := filepath.Match("opencode*.db", name) // then a failure to read it must be reported
	return named || query(context.Background(), f.Path, opencodeQuery+" LIMIT 0", nil) == nil
}

func (r *reader) readOpencodeDatabase(f File) error {
	var s *opencodeSession
	err := query(r.ctx, f.Path, opencodeQuery, func(rows *sql.Rows) error {
		var id, parent, folder, message, info, parts string
		if err := rows.Scan(&id, &parent, &folder, &message, &info, &parts); err != nil {
			return err
		}
		if s == nil || s.identity != id {
			s = r.newOpencode(id, parent, folder)
		}
		if gjson.Valid(info) && gjson.Valid(parts) {
			s.message(message, gjson.Parse(info), gjson.Parse(parts).Array())
		} else {
			r.Damaged++
		}
		return nil
	})
	if err != nil {
		return records.Position{File: f.Path}.Wrap(err)
	}
	return nil
}

// query calls use with each row. It writes nothing to the database, which its program may be using.
func query(ctx context.Context, path, text string, use func(*sql.Rows) error) (err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	options := "mode=ro&_pragma=busy_timeout(5000)"
	if _, err := os.Stat(path + "-wal"); err != nil { // no program has it open, and SQLite would create that file
		options += "&immutable=1"
	}
	name := url.URL{Path: filepath.ToSlash(path)}
	db, err := sql.Open("sqlite", "file:"+name.EscapedPath()+"?"+options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	rows, err := db.QueryContext(ctx, text)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := use(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
