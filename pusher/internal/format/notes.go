package format

import (
	"fmt"
	"strings"
)

// MaxNames is how many names a list shows.
const MaxNames = 20

// Names lists names, or the first of them and a count of the others.
func Names(names []string) string {
	if len(names) > MaxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:MaxNames], ", "), len(names)-MaxNames)
	}
	return strings.Join(names, ", ")
}

// Notes gathers remarks on tables, and gives a remark that several share only once.
// The zero value has none.
type Notes struct {
	texts    []string
	subjects map[string][]string
}

// Add notes a text about a subject.
func (n *Notes) Add(subject, text string) {
	if n.subjects == nil {
		n.subjects = map[string][]string{}
	}
	if n.subjects[text] == nil {
		n.texts = append(n.texts, text)
	}
	n.subjects[text] = append(n.subjects[text], subject)
}

// Lines returns each text after its subjects, in the order in which they were first added.
func (n *Notes) Lines() []string {
	var lines []string
	for _, text := range n.texts {
		lines = append(lines, Names(n.subjects[text])+": "+text)
	}
	return lines
}
