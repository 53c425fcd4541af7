package initconfig

import (
	"regexp"
	"strconv"
	"strings"
)

// PasswordAdvice says where a password belongs.
const PasswordAdvice = "Put it in ~/.pgpass (mode 0600) as host:port:database:user:password, or set PGPASSFILE or PGPASSWORD."

const preamble = `# Written by "waybill init". Next, run "waybill check" and "waybill push --wait".
# docs/config.md has every setting.
`

const choices = `
# Limits on the source and the link:
# connections: 4
# read_rate: 20MB/s
# upload_rate: 10MB/s

# A row that leaves the source stays in BigQuery, marked. To delete it there too:
# defaults: {deletes: apply}

# Every column is copied unless it is excluded, as in {exclude: [tax_id]}. Those whose names
# suggest a credential are excluded below. Look for others, and for personal data.
# A table that is created later needs an entry, or a pattern such as public.*
tables:
`

// Text returns the config.
func (d Draft) Text() string {
	var b strings.Builder
	b.WriteString(preamble + "\n")
	if d.PasswordRemoved {
		b.WriteString("# The password is left out. " + PasswordAdvice + "\n")
	}
	if d.source == "" {
		b.WriteString("# With no source, PG* variables and service files say where to connect.\n")
	} else {
		b.WriteString("source: " + scalar(d.source) + "\n")
	}
	b.WriteString("bucket: " + scalar(d.bucket) + "\n" + choices)
	for i, t := range d.tables {
		if i > 0 && len(t.notes)+len(d.tables[i-1].notes) > 0 {
			b.WriteString("\n")
		}
		for _, note := range t.notes {
			b.WriteString("  # " + strings.Map(visible, note) + "\n")
		}
		b.WriteString("  ")
		if t.leftOut {
			b.WriteString("# ")
		}
		b.WriteString(t.entry() + "\n")
	}
	return b.String()
}

func (t *table) entry() string {
	var settings, excluded, computed []string
	if t.Cursor != "" {
		settings = append(settings, "cursor: "+scalar(t.Cursor))
	}
	if t.Target != "" {
		settings = append(settings, "target: "+scalar(t.Target))
	}
	if t.Key != nil {
		settings = append(settings, "key: []")
	}
	for _, name := range t.Exclude {
		excluded = append(excluded, scalar(name))
	}
	if len(excluded) > 0 {
		settings = append(settings, "exclude: ["+strings.Join(excluded, ", ")+"]")
	}
	for _, c := range t.Computed {
		computed = append(computed, scalar(c.Name)+": "+scalar(c.SQL))
	}
	if len(computed) > 0 {
		settings = append(settings, "computed: {"+strings.Join(computed, ", ")+"}")
	}
	return scalar(t.Name) + ": {" + strings.Join(settings, ", ") + "}"
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	keyword   = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// scalar formats text for YAML, on one line.
func scalar(text string) string {
	switch {
	case plainText.MatchString(text) && !keyword.MatchString(text):
		return text
	case strings.Map(visible, text) == text:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	default:
		// Each of Go's escapes means the same in YAML.
		return strconv.Quote(text)
	}
}

// visible keeps a name from ending a comment's line.
func visible(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return '?'
}
