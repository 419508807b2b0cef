// The parts of openapi.yaml's schemas that the dashboard uses, under the same names. This file is not served.

export type State = 'queued' | 'running' | 'succeeded' | 'failed' | 'cancelled';

export interface VideoSettings {
  [setting: string]: unknown;
  codec?: string;
  width?: number;
  height?: number;
  speed?: string;
  quality?: number;
  bitrate_kbps?: number;
  lookahead?: number;
  async_depth?: number;
  b_frames?: number;
  ref_frames?: number;
  keyframe_interval?: number;
}

export interface Output {
  path: string;
  preset?: string;
  overwrite?: boolean;
  video?: VideoSettings;
  audio?: {loudness_lufs?: number; copy_if_possible?: boolean};
  metadata?: string;
  renditions?: VideoSettings[];
}

export interface Preset {
  name: string;
  description: string;
  renditions?: VideoSettings[];
}

export interface JobRequest {
  input: string;
  engine?: string;
  device?: string | null;
  fit?: boolean;
  trim?: {start_seconds?: number; end_seconds?: number};
  outputs: Output[];
}

export interface Media {
  video: object | null;
  subtitles: {codec: string; language: string | null}[];
}

export interface Shortfall {
  domain: string;
  needed_bytes: number;
  available_bytes: number;
}

/** A warning, or an error. */
export interface Note {
  code: string;
  message: string;
}

/** The schema Error, or a Problem. */
export interface Refusal extends Note {
  field?: string;
  shortfall?: Shortfall;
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

export interface EffectiveOutput {
  video: VideoSettings | null;
  renditions: VideoSettings[];
  audio: {codec: string; reason: string | null}[];
  video_reason: string | null;
  images: {format: string; width: number; height: number} | null;
}

export interface Effective {
  engine: string;
  device: string | null;
  encoder: string | null;
  outputs: EffectiveOutput[];
  adjustments: {output: number; rendition: number | null; setting: string; to: number}[];
}

/** One of a job's `outputs`. */
export interface Result {
  path: string;
  size_bytes: number;
  frames: number;
  folder: string | null;
  pattern: string | null;
}

export interface Job {
  id: string;
  state: State;
  waiting: {reason: string; message: string; shortfall?: Shortfall} | null;
  request: JobRequest;
  input: Media | null;
  labels: Record<string, string>;
  progress: {fraction: number; frames: number; frames_per_second: number; elapsed_seconds: number;
             remaining_seconds: number | null};
  effective: Effective | null;
  memory: Memory;
  outputs: Result[];
  warnings: Note[];
  error: Note | null;
  previous_error: Note | null;
  node: string | null;
  created_at: string;
  finished_at: string | null;
}

export interface JobList {
  jobs: Job[];
  next_cursor: string | null;
}

export interface Plan {
  request: JobRequest;
  input: Media;
  effective: Effective;
  memory: Memory;
  warnings: Note[];
  fits: boolean;
  error: Refusal | null;
}

export interface Budget {
  pressure: boolean;
  host: {limit_bytes: number};
  device: {limit_bytes: number};
}

export interface Device {
  path: string;
  encoders: {engine: string; codec: string; low_power: boolean; lookahead: boolean}[];
}

export interface Folder {
  entries: {name: string; type: 'file' | 'folder'; size_bytes: number; modified_at: string}[];
  max_upload_bytes: number;
  next_cursor: string | null;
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
  engines: string[];
  host: {limit_bytes: number; available_bytes: number};
  device: {limit_bytes: number; available_bytes: number};
  max_jobs: number;
  jobs: string[];
  problem: string | null;
}

/** Not from the API: a refusal in the form's words, with the names of the form's fields that are at fault. */
export interface Fault {
  title: string;
  text: string;
  fields: string[];
}

/** Not from the API: an interval, in milliseconds, during which a domain did not change. */
export interface Span {
  from: number;
  to: number;
  domain: DomainSample;
}
