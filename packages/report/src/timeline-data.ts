/** What the page hands its script. */

export interface TimelineData {
  readonly durationMs: number;
  readonly labels: readonly { readonly name: string; readonly place: string; readonly href: string | undefined }[];
  readonly lanes: readonly { readonly title: string; readonly category: string; readonly spans: readonly SpanData[] }[];
}

export type SpanData = readonly [
  startMs: number,
  lengthMs: number,
  busyMs: number,
  count: number,
  bytes: number,
  wastedBytes: number,
  label: number,
];
