package part

import (
	"context"

	"golang.org/x/time/rate"
)

// Throttles limit bytes a second, over all tables together. Either may be nil.
type Throttles struct{ Read, Upload *rate.Limiter }

// NewThrottle returns the limiter for a rate, or nil for a rate of 0.
func NewThrottle(bytesPerSecond int64) *rate.Limiter {
	if bytesPerSecond == 0 {
		return nil
	}
	return rate.NewLimiter(rate.Limit(bytesPerSecond), int(min(max(1, bytesPerSecond/10), flushBytes)))
}

func throttle(ctx context.Context, limiter *rate.Limiter, bytes int) error {
	for ; limiter != nil && bytes > 0; bytes -= limiter.Burst() {
		if err := limiter.WaitN(ctx, min(bytes, limiter.Burst())); err != nil {
			return err
		}
	}
	return nil
}
