package lineage

import (
	"regexp"
	"slices"
	"strings"
)

type tokenKind int

const (
	noToken tokenKind = iota
	// wordToken is a keyword or a name, and nameToken can only be a name.
	wordToken
	nameToken
	literalToken
	symbolToken
	// groupToken is all that is within a pair of brackets.
	groupToken
)

type token struct {
	kind  tokenKind
	text  string
	inner tokens
}

// is reports whether the token is one of some keywords or symbols.
func (t token) is(texts ...string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && slices.Contains(texts, t.text)
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == nameToken }

// tokens are SQL without its comments.
type tokens []token

// at returns the zero token beyond either end, so that looking around needs no check.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (ts tokens) from(i int) tokens { return ts[min(i, len(ts)):] }

// skip leaves out the keywords at the start.
func (ts tokens) skip(words ...string) tokens {
	for ts.at(0).is(words...) {
		ts = ts[1:]
	}
	return ts
}

// index returns the index of the first of some keywords, or the length.
func (ts tokens) index(words ...string) int {
	for i, t := range ts {
		// After AS, any keyword is a name.
		if t.is(words...) && (t.kind == symbolToken || !ts.at(i-1).is("as")) {
			return i
		}
	}
	return len(ts)
}

func (ts tokens) has(words ...string) bool { return ts.index(words...) < len(ts) }

// split returns the parts between the separators. There is at least one.
func (ts tokens) split(separators ...string) []tokens {
	var parts []tokens
	for {
		end := ts.index(separators...)
		parts = append(parts, ts[:end])
		if end == len(ts) {
			return parts
		}
		ts = ts[end+1:]
	}
}

// path reads a name such as a.b.c from the start. It returns no parts if there is none.
func (ts tokens) path() (parts []string, rest tokens) {
	if !ts.at(0).isName() {
		return nil, ts
	}
	parts = []string{ts[0].text}
	rest = ts[1:]
	for rest.at(0).is(".") && rest.at(1).isName() {
		parts = append(parts, rest[1].text)
		rest = rest[2:]
	}
	return parts, rest
}

// texts returns the text of each token of some kinds, at any depth.
func (ts tokens) texts(kinds ...tokenKind) []string {
	var texts []string
	for _, t := range ts {
		if slices.Contains(kinds, t.kind) {
			texts = append(texts, t.text)
		}
		texts = append(texts, t.inner.texts(kinds...)...)
	}
	return texts
}

func (ts tokens) names() []string { return ts.texts(wordToken, nameToken) }

var (
	blankForm   = regexp.MustCompile(`^(\s+|--[^\r\n]*)`)
	stringForm  = regexp.MustCompile(`(?s)^(?:[eE]'((?:[^'\\]|\\.|'')*)'|'((?:[^']|'')*)')`)
	dollarForm  = regexp.MustCompile(`^\$([\pL_][\pL\pN_]*)?\$`)
	quotedForm  = regexp.MustCompile(`^"((?:[^"]|"")*)"`)
	wordForm    = regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*`)
	numberForm  = regexp.MustCompile(`^\d+(\.\d*)?`)
	asciiUppers = regexp.MustCompile(`[A-Z]+`)
)

type lexer struct{ rest string }

// tokenize accepts any text, since a function's body need not be valid.
func tokenize(sql string) tokens {
	l := lexer{rest: sql}
	var all tokens
	for l.rest != "" {
		all = append(all, l.group()...)
	}
	return all
}

// group reads up to the closing bracket.
func (l *lexer) group() tokens {
	var all tokens
	for l.rest != "" {
		t := l.next()
		switch {
		case t.kind == noToken:
			continue
		case t.is(")", "]"):
			return all
		case t.is("(", "["):
			t = token{kind: groupToken, text: t.text, inner: l.group()}
		case t.kind == wordToken && all.at(len(all)-1).is("."):
			t.kind = nameToken
		}
		all = append(all, t)
	}
	return all
}

// next returns the zero token for a space or a comment.
func (l *lexer) next() token {
	switch {
	case blankForm.MatchString(l.rest):
		l.take(blankForm)
		return token{}
	case strings.HasPrefix(l.rest, "/*"):
		l.skipComment()
		return token{}
	case stringForm.MatchString(l.rest):
		match := l.take(stringForm)
		return token{kind: literalToken, text: strings.ReplaceAll(match[1]+match[2], "''", "'")}
	case dollarForm.MatchString(l.rest):
		tag := l.take(dollarForm)[0]
		text, rest, _ := strings.Cut(l.rest, tag)
		l.rest = rest
		return token{kind: literalToken, text: text}
	case quotedForm.MatchString(l.rest):
		return token{kind: nameToken, text: strings.ReplaceAll(l.take(quotedForm)[1], `""`, `"`)}
	case wordForm.MatchString(l.rest):
		// PostgreSQL folds only ASCII.
		return token{kind: wordToken, text: asciiUppers.ReplaceAllStringFunc(l.take(wordForm)[0], strings.ToLower)}
	case numberForm.MatchString(l.rest):
		return token{kind: literalToken, text: l.take(numberForm)[0]}
	default:
		symbol := l.rest[:1]
		l.rest = l.rest[1:]
		return token{kind: symbolToken, text: symbol}
	}
}

func (l *lexer) take(form *regexp.Regexp) []string {
	match := form.FindStringSubmatch(l.rest)
	l.rest = l.rest[len(match[0]):]
	return match
}

// skipComment passes a comment in /* and */, which may hold others.
func (l *lexer) skipComment() {
	l.rest = l.rest[2:]
	for l.rest != "" && !strings.HasPrefix(l.rest, "*/") {
		if strings.HasPrefix(l.rest, "/*") {
			l.skipComment()
		} else {
			l.rest = l.rest[1:]
		}
	}
	l.rest = strings.TrimPrefix(l.rest, "*/")
}
