package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"waybill.invalid/pusher/internal/config"
	"waybill.invalid/pusher/internal/format"
)

// addCompletions completes table names for each command whose usage takes them.
func (a *app) addCompletions(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		command.ValidArgsFunction = cobra.NoFileCompletions
		if strings.Contains(command.Use, "TABLE") {
			command.ValidArgsFunction = a.completeTables
		}
		a.addCompletions(command)
	}
}

// completeTables reads only the config, since a key press must not wait for the network.
func (a *app) completeTables(_ *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	c, err := a.loadConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []cobra.Completion
	for _, t := range c.Tables {
		name := t.Schema + "." + t.Relation
		if t.Query != "" {
			name = t.Name
		} else if t.Schema == config.DefaultSchema && !strings.HasPrefix(name, typed) {
			name = t.Relation
		}
		if !t.Pattern && !t.Skip && strings.HasPrefix(name, typed) && format.Printable(name) == name && !slices.Contains(given, name) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
