import { afterEach, beforeEach, expect, jest, spyOn, test } from "bun:test";
import { setAwakeTimeout } from "../../src/base/async.ts";

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test.each([
  ["does not count", false, 0],
  ["counts if we were busy ourselves", true, 1],
])("an hour's gap between two ticks %s", (_, isBusy, calls) => {
  let time = 0;
  using _now = spyOn(performance, "now").mockImplementation(() => time);
  const pass = (ms: number) => {
    time += ms;
    jest.advanceTimersByTime(250);
  };
  const callback = jest.fn();
  setAwakeTimeout(callback, 1000, () => isBusy);
  pass(3_600_000);
  expect(callback).toHaveBeenCalledTimes(calls);
  pass(250);
  pass(250);
  expect(callback).toHaveBeenCalledTimes(1);
});
