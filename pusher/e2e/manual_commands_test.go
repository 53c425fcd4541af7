package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"waybill.invalid/shared/sandbox/rig"
)

var (
	// manualWord is one word of a shell, within which quotes may hold spaces.
	manualWord     = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\$\([^)]*\)|\S)+`)
	manualTable    = regexp.MustCompile(`^[a-z_]+(\.[a-z_]+)?$`)
	manualUnfilled = regexp.MustCompile(`^[A-Z_]+$|[$<\[]|\.\.\.|…`)
	manualFillers  = map[string]string{
		"TABLE": "public.orders", "TABLE...": "public.orders", "COMMAND": "push", "FILE": "file.out", "DIR": "dir", "N": "5", "SHELL": "bash",
		"X": "2026-01-01", "Y": "2026-02-01", "DATE": "2026-01-01", "NAME": "name", "DATASET": "dataset", "PROJECT": "project",
	}
)

// manualArguments fills a command's placeholders, and turns it from the reader's database, bucket and files to the rig's.
func manualArguments(t *testing.T, r *rig.Rig, command shown) (args, tables []string) {
	t.Helper()
	args = manualWord.FindAllString(regexp.MustCompile(`(--[\w-]+)=`).ReplaceAllString(command.text, "$1 "), -1)
	own := map[string]string{"--source": r.OwnerURL(), "--bucket": r.Env.Bucket, "--config": r.ConfigFile(), "-c": r.ConfigFile()}
	for i, word := range args {
		word = strings.Trim(word, `'"[]`)
		word = cmp.Or(own[args[max(0, i-1)]], manualFillers[word], word)
		switch {
		case strings.HasPrefix(word, "$") && slices.Contains([]string{"--from", "--to", "--before"}, args[max(0, i-1)]):
			word = manualFillers["DATE"]
		case manualUnfilled.MatchString(word):
			t.Fatalf("%s: cannot tell what %q stands for in %q: give it a value in manualFillers", command.page, word, command.text)
		case filepath.IsAbs(word) && word != r.ConfigFile(), strings.HasPrefix(word, "~"), strings.HasPrefix(word, ".."):
			word = filepath.Base(word)
		case i > 0 && manualTable.MatchString(word) && !slices.Contains([]string{"cdc", "completion", "help"}, args[0]):
			// A flag's value may pass for a table too, which does no harm.
			tables = append(tables, word)
		}
		args[i] = word
	}
	if args[0] == "init" {
		args = append(args, "--config", filepath.Join(t.TempDir(), "waybill.yaml"))
	}
	return args, tables
}

func TestManualsCommandsRun(t *testing.T) {
	t.Parallel()
	runManualCommands(t, presentManual(t))
}

func runManualCommands(t *testing.T, pages []manualPage) {
	t.Helper()
	_, commands := manualExamples(t, pages)
	r := rig.New(t, rig.OwnPostgres("wal_level=logical"))
	r.Source = r.OwnerURL()
	r.PusherEnv = append(r.PusherEnv, "WAYBILL_BUCKET="+r.Env.Bucket, "PGHOST=127.0.0.1", "PGPORT="+r.Postgres.Port, "PGUSER="+r.Database, "PGDATABASE="+r.Database)
	made := map[string]bool{}
	for _, command := range commands {
		args, tables := manualArguments(t, r, command)
		config := "tables:\n"
		for _, name := range append(tables, "public.orders") {
			if name = qualified(name); !made[name] {
				made[name] = true
				createShownTable(r, name, nil)
			}
			if !strings.Contains(config, " "+name+":") {
				config += fmt.Sprintf("  %s: %s\n", name, settingsFor(args))
			}
		}
		r.Config(config)
		if slices.Contains([]string{"audit", "status", "report", "dbt"}, args[0]) {
			r.Push()
		}
		result := runShown(r, args)
		if result.Code != 0 && result.Code != 1 {
			t.Errorf("%s: waybill %s: %s", command.page, strings.Join(args, " "), result)
		}
		t.Logf("%s: exit status %d: waybill %s", command.page, result.Code, command.text)
	}
}

// settingsFor gives a table the mode and the cursor that a command takes for granted.
func settingsFor(args []string) string {
	switch {
	case args[0] == "cdc":
		return "{mode: cdc}"
	case regexp.MustCompile(`--(from|to|before)\n\d+(\n|$)`).MatchString(strings.Join(args, "\n")):
		return "{cursor: id}"
	default:
		return "{cursor: created_at}"
	}
}

// runShown interrupts a command that would go on for ever, once it has said something.
func runShown(r *rig.Rig, args []string) rig.Result {
	if !slices.Contains(args, "--follow") && !slices.Contains(args, "--watch") {
		return r.Run(args...)
	}
	r.Exec("UPDATE public.orders SET created_at = created_at")
	before := r.Stats().Requests["storage"]["GET"]
	process := r.Start(args...)
	r.Until("the command to reach the bucket", func() bool { return !process.Running() || r.Stats().Requests["storage"]["GET"] > before })
	if !process.Running() {
		return process.Wait()
	}
	return process.Stop(syscall.SIGTERM)
}

func qualified(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return "public." + name
}

// createShownTable makes a table of one row. Columns maps further names to an expression for their value.
func createShownTable(r *rig.Rig, name string, columns map[string]string) {
	schema, relation, _ := strings.Cut(qualified(name), ".")
	selected := []string{"1 AS id", "'2026-01-15'::timestamptz AS created_at"}
	for column, value := range columns {
		if column != "id" && column != "created_at" {
			selected = append(selected, value+" AS "+pgx.Identifier{column}.Sanitize())
		}
	}
	r.Exec(fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; CREATE TABLE %s AS SELECT %s; ALTER TABLE %[2]s ADD PRIMARY KEY (id)",
		pgx.Identifier{schema}.Sanitize(), pgx.Identifier{schema, relation}.Sanitize(), strings.Join(selected, ", ")))
}

func TestReferenceNamesEveryFlag(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"init", "check", "push", "status", "retry", "audit", "report", "dbt", "cdc setup", "cdc teardown", "version"} {
		help, err := exec.CommandContext(t.Context(), rig.Program("waybill"), append(strings.Fields(command), "--help")...).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`).FindAllSubmatch(help, -1) {
			if !regexp.MustCompile(string(flag[1]) + `[^\w-]`).Match(page) {
				t.Errorf("docs/commands.md lacks %s %s", command, flag[1])
			}
		}
	}
}
