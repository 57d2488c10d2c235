// A server inside the test's process logs to the test's stderr. Set LOG=1 to see that.
if (!process.env.LOG) console.warn = () => {};
