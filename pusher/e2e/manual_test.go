package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// shown is an example in the manual, and the first page that has it.
type shown struct{ page, text string }

var (
	manualFence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	manualSpan  = regexp.MustCompile("`([^`]+)`")
	// manualJoints splits a line into commands, and takes off comments and redirections.
	manualJoints  = regexp.MustCompile(`\s#.*|\s2?>>?\s*\S+|\$\(|\)\s*$|&&|\|\||[|;&]`)
	manualCommand = regexp.MustCompile(`^(?:\$ |if |! |sudo (?:-\S+ )*|[A-Z_]+=\S* )*(?:\S*bin/)?waybill +(\S.*)$`)
	// manualMention finds a command in a place where manualCommand does not expect one.
	manualMention = regexp.MustCompile(`(?:^|[\s/=(])waybill (?:init|check|push|status|retry|audit|report|dbt|cdc|version|completion)\b`)
)

// repositoryRoot is the top of the clone, seen from this package.
const repositoryRoot = "../.."

// manualPage is one page of a manual. Its path is relative to repositoryRoot.
type manualPage struct{ path, text string }

// presentManual returns docs/*.md and README.md.
func presentManual(t *testing.T) []manualPage {
	t.Helper()
	root := os.DirFS(repositoryRoot)
	paths, err := fs.Glob(root, "docs/*.md")
	mustSucceed(t, err)
	var pages []manualPage
	for _, path := range append(paths, "README.md") {
		text, err := fs.ReadFile(root, path)
		mustSucceed(t, err)
		pages = append(pages, manualPage{path, string(text)})
	}
	return pages
}

// manualExamples returns each yaml block, and the arguments of each waybill command, in the pages.
func manualExamples(t *testing.T, pages []manualPage) (blocks, commands []shown) {
	t.Helper()
	for _, p := range pages {
		page, text := filepath.Base(p.path), p.text
		var lines []string
		for _, fence := range manualFence.FindAllStringSubmatch(text, -1) {
			body := strings.Split(strings.ReplaceAll(fence[2], "\\\n", " "), "\n")
			switch fence[1] {
			case "yaml", "yml":
				blocks = append(blocks, shown{page, fence[2]})
			case "sh", "bash", "shell", "cron", "ini":
				lines = append(lines, body...)
			default:
				// Any other block is output, but for its prompts.
				lines = append(lines, slices.DeleteFunc(body, func(line string) bool {
					return !strings.HasPrefix(line, "$ ") && (fence[1] != "" || !strings.HasPrefix(line, "waybill "))
				})...)
			}
		}
		for _, span := range manualSpan.FindAllStringSubmatch(manualFence.ReplaceAllString(text, ""), -1) {
			lines = append(lines, strings.NewReplacer("\n", " ", `\|`, "|").Replace(span[1]))
		}
		commands = appendCommands(t, commands, page, lines)
	}
	if len(blocks) == 0 || len(commands) == 0 {
		t.Fatalf("found %d yaml blocks and %d commands", len(blocks), len(commands))
	}
	return blocks, commands
}

// manualLauncher is what cron and systemd put before a command.
var manualLauncher = regexp.MustCompile(`^(?:ExecStart\w*=|(?:[\d*/,-]+ +){5}(?:root +)?)`)

func appendCommands(t *testing.T, commands []shown, page string, lines []string) []shown {
	t.Helper()
	for _, line := range lines {
		for _, part := range manualJoints.Split(" "+line, -1) {
			part = manualLauncher.ReplaceAllString(strings.TrimSpace(part), "")
			match := manualCommand.FindStringSubmatch(part)
			switch {
			case match == nil && manualMention.MatchString(part):
				t.Errorf("%s: cannot tell how to run %q", page, line)
			case match != nil && !slices.ContainsFunc(commands, func(c shown) bool { return c.text == match[1] }):
				commands = append(commands, shown{page, match[1]})
			}
		}
	}
	return commands
}
