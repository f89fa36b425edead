import homp from "homp/vite";

// An isolated page may share memory between threads, which lets the CPU use every core.
const headers = { "Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Embedder-Policy": "require-corp" };

export default { plugins: [homp()], server: { headers } };
