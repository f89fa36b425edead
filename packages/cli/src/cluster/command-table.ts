import type { Command, Flag } from "../command-table.ts";

const WHICH_CLUSTER: Flag = { name: "cluster", value: "F", help: "its cluster.json (default: HOMP_CLUSTER)" };

export const CLUSTER_COMMANDS: readonly Command[] = [
  {
    name: "cluster start",
    summary: "Run a cluster's queue and store until stopped",
    flags: [
      { name: "dir", value: "D", help: "the folder for cluster.json and the keys", required: true },
      { name: "host", value: "H", help: "the name or address by which others reach this machine (127.0.0.1)" },
      { name: "bind", value: "A", help: "the address to listen on (default: that of --host)" },
      {
        name: "port",
        value: "P",
        help: "the queue's port; the store takes the next (default: free ones, then the same)",
      },
      { name: "server", value: "F", help: "valkey-server or redis-server (default: from PATH)" },
      { name: "store-memory", value: "N", help: "the store's size, such as 8G (default: a quarter of the machine's)" },
      { name: "lock-time", value: "S", help: "seconds of silence after which a worker's tile goes to another (10)" },
      { name: "wait-time", value: "S", help: "seconds that a program waits for a worker or a server (10)" },
      { name: "keep-time", value: "S", help: "seconds that the store keeps what nobody uses (600)" },
    ],
    takes: "flags",
    examples: ["homp cluster start --dir cluster", "homp cluster start --dir cluster --host 192.168.1.20 --port 6380"],
    load: async () => (await import("./servers.ts")).start,
  },
  {
    name: "cluster stop",
    summary: "Stop the servers that `homp cluster start` runs",
    flags: [{ name: "dir", value: "D", help: "the folder that it was started with", required: true }],
    takes: "flags",
    examples: ["homp cluster stop --dir cluster"],
    load: async () => (await import("./servers.ts")).stop,
  },
  {
    name: "cluster status",
    summary: "List a cluster's workers, devices, rates and queued tiles",
    flags: [
      WHICH_CLUSTER,
      { name: "dir", value: "D", help: "or the folder that holds that file" },
      { name: "json", help: "print JSON" },
    ],
    takes: "flags",
    examples: ["homp cluster status --dir cluster", "homp cluster status --cluster cluster.json --json"],
    load: async () => (await import("./status.ts")).status,
  },
  {
    name: "worker",
    summary: "Serve a cluster's tiles with this machine's devices",
    flags: [
      WHICH_CLUSTER,
      { name: "target", value: "T", help: "auto (default: the CPU and any real GPU), webgpu, cpu, or a list" },
      { name: "threads", value: "N", help: "threads of the CPU (default: every core)" },
      { name: "memory", value: "N", help: "memory for tiles and cached operands (default: half of the machine's)" },
      { name: "device-memory", value: "N", help: "a cap for each device; a tile that needs more is cut further" },
      { name: "tile-time", value: "S", help: "seconds after which a tile is broken off (600)" },
    ],
    takes: "flags",
    examples: ["homp worker --cluster cluster.json", "homp worker --cluster cluster.json --target cpu --threads 4"],
    load: async () => (await import("./worker.ts")).worker,
  },
];
