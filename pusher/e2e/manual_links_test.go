package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	manualLink    = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]+))?\)`)
	manualHeading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// notInAnchor is what GitHub leaves out when it makes an anchor of a heading.
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func TestManualsLinksResolve(t *testing.T) {
	t.Parallel()
	changelog, err := os.ReadFile(filepath.Join(repositoryRoot, "CHANGELOG.md"))
	mustSucceed(t, err)
	for _, page := range append(presentManual(t), manualPage{"CHANGELOG.md", string(changelog)}) {
		for _, link := range manualLink.FindAllStringSubmatch(manualFence.ReplaceAllString(page.text, ""), -1) {
			file, anchor := link[1], link[2]
			if strings.Contains(file, "://") {
				continue
			}
			target := filepath.Join(repositoryRoot, page.path)
			if file != "" {
				target = filepath.Join(filepath.Dir(target), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page.path, err)
			} else if anchor != "" && !hasAnchor(t, target, anchor) {
				t.Errorf("%s: %s has no heading for #%s", page.path, filepath.Base(target), anchor)
			}
		}
	}
}

func hasAnchor(t *testing.T, path, anchor string) bool {
	t.Helper()
	text, err := os.ReadFile(path)
	mustSucceed(t, err)
	for _, heading := range manualHeading.FindAllStringSubmatch(manualFence.ReplaceAllString(string(text), ""), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(repositoryRoot, "README.md"))
	mustSucceed(t, err)
	for _, page := range presentManual(t) {
		if page.path != "README.md" && !strings.Contains(string(readme), "]("+page.path+")") {
			t.Errorf("README.md has no link to %s", page.path)
		}
	}
}
