package batch

// Source is the database that a target is copied from.
type Source struct {
	// System and Database identify it, as in Origin.
	System   string `json:"system"`
	Database uint32 `json:"database"`
	// Address tells it from others while it cannot be reached.
	Address Address `json:"address"`
}

// Same reports whether both are one database, however each was reached.
func (s Source) Same(other Source) bool {
	return s.System == other.System && s.Database == other.Database
}

// Address is where a config's `source:` points. It holds no role and no password.
type Address struct {
	Server string `json:"server"`
	Name   string `json:"name"`
}

func (a Address) String() string { return a.Name + " at " + a.Server }
