import { resumeLimits } from './limits.ts';

const { heartbeat, suspendAfter, endAfter, afterSleep } = resumeLimits;

/**
 * Measures for how long the other side has not been heard, in steps of one heartbeat.
 *
 * On Linux and macOS timers stand still while the machine sleeps, and the other side's do not, so only the wall clock
 * shows a sleep. But the wall clock can be set, so a step never counts for less than a heartbeat, and a leap forward
 * never ends a session by itself.
 */
export class Silence {
  private milliseconds = 0;
  private steps = 0;
  private lastStepAt = Date.now();

  reset(): void {
    this.milliseconds = 0;
    this.steps = 0;
  }

  step(): 'short' | 'long' | 'too long' {
    const now = Date.now();
    const elapsed = Math.max(heartbeat, now - this.lastStepAt);
    this.lastStepAt = now;
    this.milliseconds += elapsed;
    if (elapsed >= suspendAfter) this.milliseconds = Math.min(this.milliseconds, endAfter - afterSleep);
    // After a stall of this process, the timer runs before what has arrived meanwhile is read.
    if (++this.steps === 1 || this.milliseconds < suspendAfter) return 'short';
    return this.milliseconds < endAfter ? 'long' : 'too long';
  }
}
