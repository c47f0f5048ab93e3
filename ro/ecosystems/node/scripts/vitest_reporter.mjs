// Vite may transform this file, so all that matters is in vitest.cjs.
export default globalThis[Symbol.for("ro.vitestReporter")];
