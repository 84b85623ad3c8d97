package secretrotation

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/silken-operator/silken/api/v1alpha1"
)

// slot is what is known of one of the two.
type slot struct {
	name string
	// print is the fingerprint of its value, empty if it has none.
	print string
	// hasLiveData is true if the live Secret has the slot's other keys, such as its user name, and foreign if it has others in their place.
	hasLiveData, foreign bool
	// mintedFor is the last token for which its resource was replaced.
	mintedFor string
	// obstacle says why it could not be renewed by itself.
	obstacle string
}

// fill is a write to a generated slot's Secret: of the live value, or else of a new one.
type fill struct {
	slot     string
	fromLive bool
}

func (f facts) minted() bool { return len(f.slots) > 0 && f.rotation.Spec.Generate == nil }

// slot returns nothing for a name that no slot has.
func (f facts) slot(name string) slot {
	if at := slices.IndexFunc(f.slots, func(s slot) bool { return s.name == name }); at >= 0 {
		return f.slots[at]
	}
	return slot{}
}

// idle is the slot that the live Secret does not have.
func (d *decision) idle() slot {
	return d.slots[slices.IndexFunc(d.slots, func(s slot) bool { return s.name != d.status.ActiveSlot })]
}

// advanceSlots keeps the active slot equal to the live Secret, and takes a renewal as far as the switch.
// Nothing is staged, since nobody uses the slot that changes.
func (d *decision) advanceSlots() {
	if d.status.Generating && d.renewed() && d.slot(d.status.Renewal.Slot).print == d.livePrint {
		// Switched by a process that did not live to record it.
		d.switchSlots()
		return
	}
	d.findActive()
	d.findReplaced()
	d.fillSlots()
	switch active := d.slot(d.status.ActiveSlot); {
	case d.lacks(active):
		d.action, d.from = publish, active.name
		d.announce(corev1.EventTypeWarning, eventRestored, "Secret %q did not have the credential of slot %s, which is in use, and has been given it", d.spec.SecretKeyRef.Name, active.name)
	case !d.status.Generating:
		if d.renewed() && d.allDelivered() {
			d.status.Renewal = nil
		}
		d.followValue()
	case d.holdSwitch() || !d.renewed() || !d.allDelivered():
		d.status.Step = v1alpha1.StepDelivering
	case !d.abandons() && d.verified(d.slot(d.status.Renewal.Slot).print):
		d.action, d.from = publish, d.status.Renewal.Slot
		d.switchSlots()
	}
}

// lacks reports whether the live Secret must get the active slot's keys again: because it has been lost or edited,
// or the resource has been made anew. To follow an edit would change the password in use.
func (d *decision) lacks(active slot) bool {
	d.status.Unswitched = d.status.Unswitched && !active.hasLiveData
	switch {
	case active.print == "" || d.refusal != nil:
		return false
	case active.print == d.livePrint:
		return !active.hasLiveData && !d.status.Unswitched
	}
	return d.minted() || active.print == d.status.Fingerprint
}

// findActive believes the live Secret before it believes status, since the slot in use must never be renewed.
// A generated slot adopts a value that neither has. A minted one cannot, so none is active until the first switch.
func (d *decision) findActive() {
	candidates := slices.DeleteFunc(slices.Clone(d.slots), func(s slot) bool { return s.print == "" || s.print != d.livePrint })
	if len(candidates) == 0 && (d.slot(d.status.ActiveSlot).name != "" || (d.livePrint != "" && !d.minted())) {
		candidates = d.slots
	}
	if len(candidates) == 0 || slices.ContainsFunc(candidates, func(s slot) bool { return s.name == d.status.ActiveSlot }) {
		return
	}
	found := candidates[max(0, slices.IndexFunc(candidates, func(s slot) bool { return !s.foreign }))]
	d.status.ActiveSlot, d.status.Unswitched = found.name, d.status.ActiveSlot == "" && found.foreign && !d.minted()
	if renewal := d.status.Renewal; renewal != nil && renewal.Slot == d.status.ActiveSlot {
		d.status.Renewal = nil
		d.clearPending()
	}
}

// findReplaced has the slot that awaits retirement be the idle one, however the two have been swapped or renamed.
func (d *decision) findReplaced() {
	if d.status.ActiveSlot == "" {
		d.status.Replaced = nil
	} else if d.status.Replaced != nil {
		d.status.Replaced.Slot = d.idle().name
	}
}

func (d *decision) fillSlots() {
	if d.minted() || d.refusal != nil {
		return
	}
	renewal := cmp.Or(d.status.Renewal, &v1alpha1.Renewal{})
	for _, s := range d.slots {
		switch inUse := s.name == d.status.ActiveSlot && d.livePrint != ""; {
		case inUse && s.print != d.livePrint && (s.print == "" || s.print != d.status.Fingerprint):
			d.fills = append(d.fills, fill{s.name, true})
		case !inUse && d.awaitsRetirement():
			// Even if its value is lost, pods log in with the one that the sinks have.
		case !inUse && (s.print == "" || (s.name == renewal.Slot && s.print == renewal.Replaces)):
			d.fills = append(d.fills, fill{slot: s.name})
		}
	}
	if len(d.fills) > 0 {
		d.forgetDeliveries()
	}
}

// awaitsRetirement reports whether the idle slot is left as it is while its consumers move to the other.
func (d *decision) awaitsRetirement() bool {
	return d.status.Replaced != nil && (d.status.Step == v1alpha1.StepRestarting || d.status.Step == v1alpha1.StepRetiring)
}

// renew only records the intent, so that no crash renews twice for one cause.
func (d *decision) renew(s slot) {
	d.turningPoint, d.status.Renewal = true, &v1alpha1.Renewal{Slot: s.name, Replaces: s.print}
	if d.minted() {
		d.status.Renewal.Token = fmt.Sprintf("%s/%s", d.rotation.UID, d.rotation.ResourceVersion)
	}
}

// renewed reports whether the slot under renewal has its new value.
func (d *decision) renewed() bool {
	renewal := d.status.Renewal
	if renewal == nil {
		return false
	}
	s := d.slot(renewal.Slot)
	return s.print != "" && s.print != renewal.Replaces && (renewal.Token == "" || renewal.Token == s.mintedFor)
}

// startSwitch chooses the slot for a rotation. With no live value nothing is in use, and no renewal is needed.
func (d *decision) startSwitch() {
	d.status.Step = v1alpha1.StepDelivering
	if d.livePrint == "" {
		d.status.Renewal = &v1alpha1.Renewal{Slot: cmp.Or(d.status.ActiveSlot, d.slots[0].name)}
	} else {
		d.renew(d.idle())
	}
	d.attempt().Slot = d.status.Renewal.Slot
}

// holdSwitch reports whether a slot is not in a state to take turns, and notes why.
func (d *decision) holdSwitch() bool {
	for _, s := range d.slots {
		if s.obstacle != "" && d.missing == nil && !d.undoing() && !slices.Contains(d.held, s.obstacle) {
			d.held = append(d.held, s.obstacle)
		}
	}
	return len(d.held) > 0
}

func (d *decision) switchSlots() {
	from, to := d.status.ActiveSlot, d.slot(d.status.Renewal.Slot)
	var replaced *v1alpha1.Replaced
	if from != "" && from != to.name && d.status.LastRotationTime != nil {
		replaced = &v1alpha1.Replaced{Slot: from, Since: *d.status.LastRotationTime}
	}
	d.complete(to.print)
	d.status.ActiveSlot, d.status.Renewal, d.status.Replaced, d.status.Unswitched = to.name, nil, replaced, false
}

// forgetSlots drops what status says of slots that the spec no longer has, and a rotation that began without them.
func (d *decision) forgetSlots() {
	status := &d.status
	if d.slot(status.ActiveSlot).name == "" {
		status.ActiveSlot, status.Unswitched = "", false
	}
	if was := status.Replaced; was != nil && ((len(d.slots) > 0 && was.Slot == noSlot) || (len(d.slots) == 0 && !d.hasPrevious)) {
		status.Replaced = nil
	}
	lost := status.Renewal != nil && d.slot(status.Renewal.Slot).name == ""
	if lost {
		status.Renewal = nil
	}
	if status.Generating && (lost || (len(d.slots) > 0 && status.Renewal == nil)) {
		d.clearPending()
	}
}
