package audit

const twinSuffix = "_wo"

// leftToTwin reports whether a plan shows something in an attribute only because it is computed, while the apply
// will leave it empty since its write-only twin is used. The value of aws_ssm_parameter is such an attribute.
func (w *walker) leftToTwin(object node, name string, topLevel bool) bool {
	twin := name + twinSuffix
	siblings, _ := object.value.(map[string]any)
	if _, hasTwin := siblings[twin]; !hasTwin {
		return false
	}
	// A plan shows the twin as null whether it is used or not, but it does show the companion.
	inUse := hasCompanion(object, twin)
	if !topLevel {
		return inUse && object.at(name).unknown == true
	}
	if object.at(name).unknown != true {
		// The plan that moves to the twin still carries the old value, and must not be refused for it.
		old, stored := w.before.at(name).value.(string)
		return stored && object.at(name).value == old && inUse && !hasCompanion(w.before, twin)
	}
	// aws_ssm_parameter has a third way, for values that are no secret.
	open := "insecure_" + name
	if w.written[name] == nil {
		return w.written[twin] != nil || w.written[open] != nil
	}
	// A module may write all of them, each under a condition.
	return inUse && w.written[twin] != nil || object.at(open).value != nil
}

func hasCompanion(object node, twin string) bool {
	return object.at(twin+"_version").hasContent() || object.at(twin+"_revision").hasContent()
}
