// The parts of openapi.yaml's schemas that the dashboard uses, under the same names. This file is not served.

export type State = 'queued' | 'running' | 'succeeded' | 'failed' | 'cancelled';
export type VideoSettings = Record<string, string | number | boolean | undefined>;

export interface Output {
  path: string;
  preset?: string;
  overwrite?: boolean;
  video?: VideoSettings;
  renditions?: VideoSettings[];
}

export interface JobRequest {
  input: string;
  engine?: string;
  device?: string | null;
  fit?: boolean;
  outputs: Output[];
}

export interface Shortfall {
  needed_bytes: number;
  available_bytes: number;
}

/** A warning, or an error. */
export interface Note {
  code: string;
  message: string;
}

export interface Term {
  kind: 'floor' | 'headroom' | 'overhead';
  domain: string;
  stage: string;
  reason: string;
  frames: number;
  bytes: number;
}

export interface MemoryUse {
  name?: string;
  floor_bytes: number;
  planned_bytes: number;
  basis: 'estimated' | 'measured';
  peak_bytes: number;
  accounted_peak_bytes: number;
  observed_peak_bytes: number | null;
  terms?: Term[];
}

export interface Memory {
  host: MemoryUse;
  device: MemoryUse;
}

export interface Effective {
  engine: string;
  device: string | null;
  encoder: string | null;
  outputs: {video: VideoSettings | null}[];
  adjustments: {output: number; rendition: number | null; setting: string; to: number}[];
}

export interface Job {
  id: string;
  state: State;
  waiting: {reason: string; message: string; shortfall?: Shortfall} | null;
  request: JobRequest;
  labels: Record<string, string>;
  progress: {fraction: number; frames: number; frames_per_second: number; elapsed_seconds: number;
             remaining_seconds: number | null};
  effective: Effective | null;
  memory: Memory;
  outputs: {size_bytes: number}[];
  warnings: Note[];
  error: Note | null;
  previous_error: Note | null;
  node: string | null;
  created_at: string;
}

export interface JobList {
  jobs: Job[];
  next_cursor: string | null;
}

export interface Plan {
  effective: Effective;
  memory: Memory;
  warnings: Note[];
  fits: boolean;
  error: Note | null;
}

export interface Holder {
  name: string;
  reserved_bytes: number;
  allocated_bytes: number;
  observed_bytes: number | null;
}

export interface DomainSample extends Holder {
  limit_bytes: number;
  holders: Holder[];
}

export interface BudgetHistory {
  now: string;
  since: string;
  samples: {time: string; domains: DomainSample[]}[];
}

export interface Node {
  name: string;
  state: string;
  role: string;
  host: {limit_bytes: number; available_bytes: number};
  device: {limit_bytes: number; available_bytes: number};
  max_jobs: number;
  jobs: string[];
  problem: string | null;
}

/** Not from the API: an interval, in milliseconds, during which a domain did not change. */
export interface Span {
  from: number;
  to: number;
  domain: DomainSample;
}
