// These tests hold the module against the code that it deploys. They need no Terraform.
package terraform_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const eventField = "event"

// call is a call in the functions' code. An argument that is no constant string is empty.
type call struct {
	position token.Position
	name     string
	args     []string
}

// event returns the event that the call logs.
func (c call) event() (string, bool) {
	i := slices.Index(c.args, eventField)
	if i < 0 || i == len(c.args)-1 {
		return "", false
	}
	return c.args[i+1], true
}

type calls []call

func (all calls) logging(event string) calls {
	return slices.DeleteFunc(slices.Clone(all), func(c call) bool {
		logged, _ := c.event()
		return logged != event
	})
}

// firstArgs returns the first argument of each call of these names.
func (all calls) firstArgs(names ...string) []string {
	var args []string
	for _, c := range all {
		if slices.Contains(names, c.name) && len(c.args) > 0 && c.args[0] != "" {
			args = append(args, c.args[0])
		}
	}
	return args
}

// readFunctions parses the code, since Go lets no test here import the functions' internal packages.
func readFunctions(t *testing.T) calls {
	t.Helper()
	positions := token.NewFileSet()
	var files []*ast.File
	err := filepath.WalkDir("../functions", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		files = append(files, file)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	constants := logConstants(files)
	var found calls
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if expr, ok := node.(*ast.CallExpr); ok {
				c := call{position: positions.Position(expr.Pos()), name: lastName(expr.Fun)}
				for _, arg := range expr.Args {
					c.args = append(c.args, text(arg, constants))
				}
				found = append(found, c)
			}
		}
	}
	return found
}

func logConstants(files []*ast.File) map[string]string {
	constants := map[string]string{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && file.Name.Name == "logs" && len(spec.Values) == 1 {
				constants[spec.Names[0].Name] = text(spec.Values[0], nil)
			}
		}
	}
	return constants
}

func text(expr ast.Expr, logConstants map[string]string) string {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		if value, err := strconv.Unquote(expr.Value); err == nil {
			return value
		}
	case *ast.Ident:
		// Package logs names its own constants without its name.
		return logConstants[expr.Name]
	case *ast.SelectorExpr:
		if lastName(expr.X) == "logs" {
			return logConstants[expr.Sel.Name]
		}
	}
	return ""
}

func lastName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	}
	return ""
}

// read joins the files that match the pattern.
func read(t *testing.T, pattern string) string {
	t.Helper()
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("find %s: %d files, error %v", pattern, len(names), err)
	}
	var joined []byte
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		joined = append(joined, content...)
	}
	return string(joined)
}
