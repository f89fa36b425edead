/** The process's CPU time, which other programs don't add to. Under `--single-threaded` it is that of one thread. */
export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
