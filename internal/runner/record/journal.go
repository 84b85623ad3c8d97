package record

import "slices"

// Journal says what an apply in flight may have created. The engine saves state only now and then,
// so after a kill this is the only trace of those resources.
type Journal struct {
	// ID is new for each Run that writes to the journal. A person acknowledges the journal by it.
	ID  string `json:"id"`
	Run string `json:"run"`
	// Creates have begun.
	Creates []Create `json:"creates,omitempty"`
	// Planned counts those that had not. The journal trails the engine by a moment, so some may have.
	Planned int `json:"planned,omitempty"`
}

// Create is the creation of one resource instance.
type Create struct {
	Address string `json:"address"`
	// ID is the provider's, once it has told.
	ID string `json:"id,omitempty"`
	// Replaces is set if state had an object at the address. It is that object's ID.
	Replaces *string `json:"replaces,omitempty"`
}

// Unsaved drops the creates that state has, given the ID at each address in state. It returns nil if nothing is left.
func (j *Journal) Unsaved(ids map[string]string) *Journal {
	if j == nil {
		return nil
	}
	left := *j
	left.Creates = slices.DeleteFunc(slices.Clone(j.Creates), func(c Create) bool {
		id, exists := ids[c.Address]
		return exists && (c.Replaces == nil || id != *c.Replaces || (id != "" && id == c.ID))
	})
	if len(left.Creates) == 0 && left.Planned == 0 {
		return nil
	}
	return &left
}

// Forbids reports whether creating these addresses could make something twice. Whoever has dealt with
// each named resource has seen the count of the others too, so those hold a plan back only if none is named.
func (j *Journal) Forbids(creates []string) bool {
	if j == nil || len(creates) == 0 {
		return false
	}
	return len(j.Creates) == 0 || slices.ContainsFunc(j.Creates, func(c Create) bool { return slices.Contains(creates, c.Address) })
}
