package config_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"waybill.invalid/pusher/internal/config"
)

const docs = "../../../docs/"

var update = flag.Bool("update", false, "rewrite docs/waybill.schema.json")

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(docs + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPublishedSchemaIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(docs+"waybill.schema.json", config.JSONSchema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	wantEqual(t, readDoc(t, "waybill.schema.json"), string(config.JSONSchema()))
}

func TestDocumentedExamplesLoad(t *testing.T) {
	for _, name := range []string{"config.md", "types.md", "tables.md", "private.md", "databases.md"} {
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readDoc(t, name), -1)
		if len(blocks) == 0 {
			t.Errorf("%s has no yaml block", name)
		}
		for _, block := range blocks {
			if _, err := load(t, block[1]); err != nil {
				t.Errorf("%s:\n%s%v", name, block[1], err)
			}
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	type object struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	var schema struct {
		object
		Definitions map[string]object `json:"$defs"`
	}
	if err := json.Unmarshal(config.JSONSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	page := readDoc(t, "config.md")
	for _, level := range []object{schema.object, schema.Definitions["table"]} {
		if len(level.Properties) == 0 {
			t.Error("the schema has a level with no settings")
		}
		for name := range level.Properties {
			if !strings.Contains(page, "\n| `"+name+"` |") {
				t.Errorf("config.md has no row for %s", name)
			}
		}
	}
}

func TestPackagedTimerKeepsTimerPeriod(t *testing.T) {
	timer, err := os.ReadFile("../../packaging/systemd/waybill.timer")
	if err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("\nOnCalendar=*:0/%.0f\n", config.TimerPeriod.Minutes())
	if !strings.Contains(string(timer), want) || strings.Count(string(timer), "\nOn") != 1 {
		t.Errorf("waybill.timer must have %q as its only schedule:\n%s", want, timer)
	}
}
