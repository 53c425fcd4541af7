package batch

// CanaryPrefix starts the name of the target that `waybill check --cloud` ships.
// The sweeper does not take such a target as a sign that the pusher is running.
const CanaryPrefix = "waybill_canary_"
