package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"contextbench/core"
	"contextbench/dataset/internal/hub"
	"contextbench/evaluator/benchmark"
	"contextbench/prompt"
)

// A history holds past chats in two forms: as dated sessions, and as one conversation. The turns of the conversation
// alternate between user and assistant, because some models' chat templates require that.
type history struct {
	messages []core.Message
	sessions []core.Session
}

// startSession takes a date as the dataset writes it, in the given layout.
func (h *history) startSession(date, layout string) {
	parsed, _ := time.Parse(layout, date) // a session whose date cannot be read has none
	h.sessions = append(h.sessions, core.Session{Time: parsed})
	h.extend("user", "[New session: "+date+"]")
}

func (h *history) say(role, text string) {
	if session := &h.sessions[len(h.sessions)-1]; strings.TrimSpace(text) != "" {
		session.Messages = append(session.Messages, prompt.NewMessage(role, text))
		h.extend(role, text)
	}
}

// extend adds text to the conversation, in the last turn if that has the same role.
func (h *history) extend(role, text string) {
	if last := len(h.messages) - 1; last >= 0 && h.messages[last].Role == role {
		h.messages[last] = h.messages[last].WithText(h.messages[last].Text() + "\n\n" + text)
	} else {
		h.messages = append(h.messages, prompt.NewMessage(role, text))
	}
}

// readyForUser returns h without its empty sessions and with an assistant's turn at the end, so that a user's turn can
// follow.
func (h history) readyForUser() history {
	if len(h.messages) > 0 && h.messages[len(h.messages)-1].Role == "user" {
		h.extend("assistant", "Noted.")
	}
	h.sessions = slices.DeleteFunc(h.sessions, func(s core.Session) bool { return len(s.Messages) == 0 })
	return h
}

// locomoCategories are in the order of their numbers, from 1.
var locomoCategories = []string{"multi-hop", "temporal", "open-domain", "single-hop", "adversarial"}

// LoCoMo: Maharana et al., 2024.
var locomo = Benchmark{
	Name: "locomo", Task: "recall from a long conversation", MainScore: "locomo_f1", Size: "1,540 on 10 conversations",
	Licence: "CC BY-NC 4.0", Configs: append([]string{"answerable", "all"}, locomoCategories...), Default: "answerable",
	Note: "From GitHub. The sessions are sent as messages, with their dates and the captions of photos. Official F1. " +
		"The default leaves out the 446 adversarial questions, which a system passes by forgetting everything.",
	files: func(string) []sourceFile {
		files := filesIn(hub.Repo{Name: "snap-research/locomo", Pin: "3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376", GitHub: true},
			"data/locomo10.json")
		files[0].SHA256 = "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"
		return files
	},
	read: func(l *loader) {
		type row struct {
			ID           string                     `json:"sample_id"`
			Conversation map[string]json.RawMessage `json:"conversation"`
			Questions    []struct {
				Question string `json:"question"`
				Answer   scalar `json:"answer,omitempty" blank:"ok"` // adversarial_answer is the wrong one
				Category int    `json:"category"`
			} `json:"qa"`
		}
		histories := map[string]history{}
		l.evaluators = []core.Evaluator{benchmark.LoCoMo()}
		l.complete = func(example *core.Example) error {
			example.Messages, example.Sessions = histories[example.Group].messages, histories[example.Group].sessions
			return nil
		}
		form := briefly + " Give a date, not a word such as yesterday."
		if l.wants("adversarial") {
			form += ` If the conversation does not tell, reply "Not mentioned".`
		}
		for _, r := range rows[row](l, l.files...) {
			var err error
			if histories[r.ID], err = locomoHistory(r.Conversation); err != nil {
				l.reject("conversation", "%v", err)
				continue
			}
			for i, q := range r.Questions {
				if q.Category < 1 || q.Category > len(locomoCategories) {
					l.reject("qa.category", "holds the unknown category %d", q.Category)
					continue
				}
				category, answer := locomoCategories[q.Category-1], string(q.Answer)
				switch category {
				case "open-domain":
					answer, _, _ = strings.Cut(answer, ";") // the rest is the reason
				case "adversarial":
					answer = "Not mentioned"
				}
				switch {
				case strings.TrimSpace(answer) == "":
					l.reject("qa.answer", "is missing or empty")
				case l.wants(category), l.config == "answerable" && category != "adversarial":
					l.add(core.Example{ID: fmt.Sprintf("%s/%d", r.ID, i), Group: r.ID, Category: category, Query: q.Question,
						Question: paragraphs("Answer the question from this conversation. "+form, "Question: "+q.Question),
						Answers:  nonBlank(answer), Detail: mustJSON(category), MainScores: []string{"locomo_f1"}})
				}
			}
		}
	},
}

// locomoHistory lays out the sessions of two people, the first of whom takes the user's turns.
func locomoHistory(conversation map[string]json.RawMessage) (h history, err error) {
	sessions := map[int]string{}
	for key := range conversation {
		if n, err := strconv.Atoi(strings.TrimPrefix(key, "session_")); err == nil {
			sessions[n] = key
		}
	}
	var first string
	if json.Unmarshal(conversation["speaker_a"], &first) != nil || len(sessions) == 0 {
		return h, errors.New("lacks speaker_a or session_1")
	}
	for _, n := range slices.Sorted(maps.Keys(sessions)) {
		var date string
		var turns []struct {
			Speaker string
			Text    *string
			Caption string `json:"blip_caption"`
		}
		key := sessions[n]
		if json.Unmarshal(conversation[key+"_date_time"], &date) != nil || json.Unmarshal(conversation[key], &turns) != nil {
			return h, fmt.Errorf("lacks the date or the turns of %s", key)
		}
		h.startSession(date, "3:04 pm on 2 January, 2006")
		for _, turn := range turns {
			if turn.Speaker == "" || turn.Text == nil {
				return h, fmt.Errorf("has a turn without speaker or text in %s", key)
			}
			role, text := "assistant", turn.Speaker+": "+*turn.Text
			if turn.Speaker == first {
				role = "user"
			}
			if turn.Caption != "" {
				text += " [Shows " + turn.Caption + "]"
			}
			h.say(role, text)
		}
	}
	return h.readyForUser(), nil
}

// LongMemEval: Wu et al., 2025. We do not read the ids of sessions or has_answer, because they reveal where the evidence
// is.
var longMemEval = Benchmark{
	Name: "longmemeval", Task: "recall from many past chats", MainScore: "judge_score, else f1", Size: "500 (277 MB)",
	Licence: "MIT", Configs: []string{"s", "m", "oracle"}, Default: "s",
	Note: "The sessions are sent as messages in order of date: about 115,000 tokens a question in s, ten times that " +
		"in m, and only the evidence in oracle. The official judge says right or wrong, and ours gives a rating. " +
		"Without a judge, questions on preferences and those with no answer have no score.",
	files: func(config string) []sourceFile {
		if config != "oracle" {
			config += "_cleaned"
		}
		repo := hub.Repo{Name: "xiaowu0162/longmemeval-cleaned", Pin: "98d7416c24c778c2fee6e6f3006e7a073259d48f"}
		return filesIn(repo, "longmemeval_"+config+".json")
	},
	read: func(l *loader) {
		l.evaluators = []core.Evaluator{squadRules}
		type row struct {
			ID       string   `json:"question_id"`
			Type     string   `json:"question_type"`
			Question string   `json:"question"`
			Date     string   `json:"question_date"`
			Answer   scalar   `json:"answer"`
			Dates    []string `json:"haystack_dates"`
			Sessions [][]struct {
				Role    string `json:"role"`
				Content string `json:"content" blank:"ok"`
			} `json:"haystack_sessions"`
		}
		for _, r := range rows[row](l, l.files...) {
			if len(r.Dates) != len(r.Sessions) {
				l.reject("haystack_dates", "has not one date for each session")
				continue
			}
			order := make([]int, len(r.Dates))
			for i := range order {
				order[i] = i
			}
			slices.SortStableFunc(order, func(i, j int) int { return strings.Compare(r.Dates[i], r.Dates[j]) })
			var h history
			for _, i := range order {
				h.startSession(r.Dates[i], "2006/01/02 (Mon) 15:04")
				for _, turn := range r.Sessions[i] {
					h.say(turn.Role, turn.Content)
				}
			}

			form, answer, scores := briefly+" If they do not tell, say so.", string(r.Answer), []string{"judge_score"}
			switch {
			case strings.HasSuffix(r.ID, "_abs"):
				answer = "The reply should say that this cannot be known. " + answer
			case r.Type == "single-session-preference":
				form, answer = "", "The reply should suit these preferences. "+answer
			default:
				scores = append(scores, "f1")
			}
			h = h.readyForUser()
			l.add(core.Example{ID: r.ID, Category: r.Type, Messages: h.messages, Sessions: h.sessions, Query: r.Question,
				Answers: nonBlank(answer), MainScores: scores,
				Question: paragraphs("It is now "+r.Date+". Answer in the light of our earlier sessions. "+form, r.Question)})
		}
	},
}
