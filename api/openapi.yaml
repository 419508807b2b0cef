openapi: 3.1.0
info:
  title: Tidepool
  version: "1"
  summary: Transcodes video inside a memory budget.
  description: >
    Paths in a job are relative to the service's media root, or URLs that its settings allow. Requests are read
    strictly: an unknown field is an error, and null counts as absent. Replies may gain fields, codes and reasons,
    so ignore those you do not know.
  license: {name: LGPL-2.1-or-later, identifier: LGPL-2.1-or-later}
servers:
  - url: http://127.0.0.1:8080
security:
  - {}
  - token: []
paths:
  /v1/jobs:
    post:
      operationId: submitJob
      summary: Probe the input, plan the job and queue it
      parameters:
        - name: Idempotency-Key
          in: header
          description: Repeating a request with the same key and body returns the same job, for as long as it is stored.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody: {$ref: "#/components/requestBodies/JobRequest"}
      responses:
        "201":
          description: The job is stored.
          headers:
            Location: {description: The job's path., schema: {type: string}}
            Idempotent-Replayed: {description: An earlier request made the job., schema: {const: "true"}}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
        "400": {$ref: "#/components/responses/Invalid"}
        "409":
          $ref: "#/components/responses/Problem"
          description: >
            The output exists (output_exists), an unfinished job writes it (output_conflict), or the key was used
            with another body (idempotency_conflict).
        "403": {$ref: "#/components/responses/ForbiddenPath"}
        "422": {$ref: "#/components/responses/Impossible"}
        "429":
          $ref: "#/components/responses/Problem"
          description: The queue is full (queue_full).
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listJobs
      summary: List jobs, the newest first
      parameters:
        - name: state
          in: query
          description: Only jobs in one of these states.
          explode: false
          schema: {type: array, items: {$ref: "#/components/schemas/State"}}
        - name: label
          in: query
          description: Only jobs with all of these labels, each as NAME=VALUE.
          schema: {type: array, maxItems: 32, items: {type: string}}
        - name: search
          in: query
          description: >
            Only jobs with this text in their id, their input, an output's path or a label's value. The case of
            ASCII letters is ignored. One page searches at most 5,000 jobs.
          schema: {type: string}
        - name: order
          in: query
          description: finished lists only the jobs that have ended, and the last to end comes first.
          schema: {enum: [created, finished], default: created}
        - {name: created_after, in: query, description: At this time or later., schema: {$ref: "#/components/schemas/Time"}}
        - {name: created_before, in: query, schema: {$ref: "#/components/schemas/Time"}}
        - {name: limit, in: query, schema: {type: integer, format: int32, minimum: 1, maximum: 1000, default: 100}}
        - {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/JobList"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}:
    parameters:
      - $ref: "#/components/parameters/JobId"
    get:
      operationId: getJob
      summary: Read a job
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {$ref: "#/components/responses/NoSuchJob"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteJob
      summary: Delete the record of a finished job, and keep its files
      responses:
        "204": {description: The job is deleted.}
        "404": {$ref: "#/components/responses/NoSuchJob"}
        "409":
          $ref: "#/components/responses/Problem"
          description: The job is queued or running (job_unfinished).
        default: {$ref: "#/components/responses/Problem"}
  /v1/jobs/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/JobId"
    post:
      operationId: cancelJob
      summary: Cancel a job, and wait for it to stop
      responses:
        "200":
          $ref: "#/components/responses/Job"
          description: The job is cancelled, now or earlier.
        "202":
          $ref: "#/components/responses/Job"
          description: The worker was killed, and has not exited yet.
        "404": {$ref: "#/components/responses/NoSuchJob"}
        "409":
          $ref: "#/components/responses/Problem"
          description: The job has succeeded or failed (job_finished).
        default: {$ref: "#/components/responses/Problem"}
  /v1/events:
    get:
      operationId: streamEvents
      summary: Stream job events as server-sent events
      parameters:
        - name: Last-Event-ID
          in: header
          description: Resumes after this event. It overrides after.
          schema: {$ref: "#/components/schemas/Count"}
        - name: after
          in: query
          description: Starts after this event. By default the stream starts from now.
          schema: {$ref: "#/components/schemas/Count"}
        - {name: job, in: query, description: Only the events of this job., schema: {type: string}}
        - name: follow
          in: query
          description: False ends the stream after the stored events.
          schema: {type: boolean, default: true}
      responses:
        "200":
          description: >
            The data of each event is an Event or a Gap, and its name is the type. In place of a 5xx, a request that
            follows the stream and has text/event-stream in Accept gets a stream that ends at once, so that an
            EventSource connects again.
          content:
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/probes:
    post:
      operationId: probeInput
      summary: Describe an input's container and tracks
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [input]
              additionalProperties: false
              properties:
                input: {type: string, minLength: 1, description: As in a job.}
            example: {input: in/film.mkv}
      responses:
        "200":
          description: What the start of the input says.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Media"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/ForbiddenPath"}
        "422": {$ref: "#/components/responses/Impossible"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/plans:
    post:
      operationId: planJob
      summary: Work out a job's memory without running it
      requestBody: {$ref: "#/components/requestBodies/JobRequest"}
      responses:
        "200":
          description: The plan, whether or not it fits the budget.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Plan"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/ForbiddenPath"}
        "422": {$ref: "#/components/responses/Impossible"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/files/:
    get:
      operationId: listRoot
      summary: List the media root
      parameters:
        - $ref: "#/components/parameters/FolderLimit"
        - $ref: "#/components/parameters/FolderCursor"
      responses:
        "200": {$ref: "#/components/responses/Folder"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NoSuchFile"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/files/{path}/:
    parameters:
      - $ref: "#/components/parameters/FilePath"
    get:
      operationId: listFolder
      summary: List a folder
      description: The last slash is optional. Hidden names, the service's own files, pipes and devices are left out.
      parameters:
        - $ref: "#/components/parameters/FolderLimit"
        - $ref: "#/components/parameters/FolderCursor"
      responses:
        "200": {$ref: "#/components/responses/Folder"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NoSuchFile"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/files/{path}:
    parameters:
      - $ref: "#/components/parameters/FilePath"
    put:
      operationId: uploadFile
      summary: Store a file, whole or not at all
      description: >
        Missing folders are made. The body has a Content-Length or is chunked. With `Expect: 100-continue`, a
        refusal that can be foreseen comes before the body. If-Match and If-None-Match are honoured.
      parameters:
        - {name: overwrite, in: query, description: Allows replacing a file., schema: {type: boolean, default: false}}
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "201":
          description: The file is on the disk.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UploadedFile"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403":
          $ref: "#/components/responses/Problem"
          description: The path is hidden or is the service's own, or the service may not write there (path_forbidden).
        "409":
          $ref: "#/components/responses/Problem"
          description: The name is taken (file_exists), or an unfinished job reads or writes it (file_in_use).
        "413":
          $ref: "#/components/responses/Problem"
          description: The file is larger than max_upload (upload_too_large).
        "507":
          $ref: "#/components/responses/Problem"
          description: The disk has no room for the file (disk_full).
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: downloadFile
      summary: Read a file
      description: >
        HEAD and conditional requests work too. A folder's path gives the reply of listFolder.
      parameters:
        - $ref: "#/components/parameters/Download"
        - $ref: "#/components/parameters/Range"
      responses:
        "200": {$ref: "#/components/responses/FileBytes"}
        "206": {$ref: "#/components/responses/FileBytes", description: The range.}
        "304": {$ref: "#/components/responses/NotModified"}
        "404": {$ref: "#/components/responses/NoSuchFile"}
        "416":
          $ref: "#/components/responses/Problem"
          description: The range starts beyond the file's end (range_not_satisfiable).
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteFile
      summary: Delete a file, a package or an empty folder
      description: A manifest that a job wrote takes its segments with it, unless another manifest shares them.
      responses:
        "204": {description: The file is deleted.}
        "404": {$ref: "#/components/responses/NoSuchFile"}
        "409":
          $ref: "#/components/responses/Problem"
          description: An unfinished job reads or writes it (file_in_use), or the folder has entries (folder_not_empty).
        default: {$ref: "#/components/responses/Problem"}
  /v1/links:
    post:
      operationId: createLink
      summary: Sign a URL that reads one file, package or series without a token
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LinkRequest"}
      responses:
        "201":
          description: The link. It ends early if the token that asked for it is withdrawn.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Link"}
        "400": {$ref: "#/components/responses/Invalid"}
        "404": {$ref: "#/components/responses/NoSuchFile"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/links/{signature}/{path}:
    get:
      operationId: downloadLinkedFile
      summary: Read a file that a link covers
      description: It works as downloadFile does, from a page of any origin, and ignores unknown query parameters.
      security: []
      parameters:
        - {name: signature, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/FilePath"
        - $ref: "#/components/parameters/Download"
        - $ref: "#/components/parameters/Range"
      responses:
        "200": {$ref: "#/components/responses/FileBytes"}
        "206": {$ref: "#/components/responses/FileBytes", description: The range.}
        "304": {$ref: "#/components/responses/NotModified"}
        "403":
          $ref: "#/components/responses/Problem"
          description: The link is wrong or does not cover the file (link_invalid), or has expired (link_expired).
        "404": {$ref: "#/components/responses/NoSuchFile"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/nodes:
    get:
      operationId: listNodes
      summary: The nodes that share this service's queue, with their budgets
      responses:
        "200":
          description: In the order of their names. Empty with SQLite. A lost node is listed for an hour.
          content:
            application/json:
              schema:
                type: object
                required: [nodes]
                properties:
                  nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/nodes/{name}/drain:
    parameters:
      - $ref: "#/components/parameters/NodeName"
    post:
      operationId: drainNode
      summary: Let a node finish its jobs and take no more
      description: Its state is `draining` until it runs none, and then `drained`. It goes on answering requests.
      responses:
        "200": {$ref: "#/components/responses/Node"}
        "404": {$ref: "#/components/responses/NoSuchNode"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/nodes/{name}/resume:
    parameters:
      - $ref: "#/components/parameters/NodeName"
    post:
      operationId: resumeNode
      summary: Let a drained node take jobs again
      description: It does nothing to a node that is not drained.
      responses:
        "200": {$ref: "#/components/responses/Node"}
        "404": {$ref: "#/components/responses/NoSuchNode"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/budget:
    get:
      operationId: getBudget
      summary: The limits, and who holds how much
      responses:
        "200":
          description: The budget now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Budget"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeBudget
      summary: Change the limits until the service stops
      description: >
        A lower limit recalls loans, but stops no job. A queued job that no longer fits stays queued. In a
        shared budget, the smallest limit that any member states is the one in effect.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              additionalProperties: false
              properties:
                host: {$ref: "#/components/schemas/NewLimit"}
                device: {$ref: "#/components/schemas/NewLimit", description: For each GPU.}
            example: {host: {limit_bytes: 2GiB}}
      responses:
        "200":
          description: The budget after the change.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Budget"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/budget/history:
    get:
      operationId: getBudgetHistory
      summary: The recent history of this machine's budget, with its jobs' observed memory
      description: >
        The budget is sampled each second, and the sample is stored if anything has changed. The newest 1 MiB of
        samples is kept in memory.
      parameters:
        - {name: after, in: query, description: Only the samples later than this., schema: {$ref: "#/components/schemas/Time"}}
      responses:
        "200":
          description: The samples.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BudgetHistory"}
        "400": {$ref: "#/components/responses/Invalid"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/devices:
    get:
      operationId: listDevices
      summary: The GPUs, what each can do, and its budget
      description: The first request takes some seconds. The list is then cached, but the budgets are always current.
      responses:
        "200":
          description: Every GPU, usable or not. Empty when there is none.
          content:
            application/json:
              schema:
                type: object
                required: [devices]
                properties:
                  devices: {type: array, items: {$ref: "#/components/schemas/Device"}}
        "503":
          $ref: "#/components/responses/Problem"
          description: A driver crashed or hung while a worker probed it (worker_crashed).
        default: {$ref: "#/components/responses/Problem"}
  /v1/presets:
    get:
      operationId: listPresets
      summary: The presets that an output can name
      responses:
        "200":
          description: The built-in ones and those of the service's presets_dir, in the order of their names.
          content:
            application/json:
              schema:
                type: object
                required: [presets]
                properties:
                  presets: {type: array, items: {$ref: "#/components/schemas/Preset"}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the service answers
      security: []
      responses:
        "200":
          description: The service is alive.
          content:
            application/json:
              schema:
                type: object
                required: [status, version]
                properties:
                  status: {const: ok}
                  version: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether the service takes jobs
      security: []
      responses:
        "200":
          description: The service is ready.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {const: ready}
        "503":
          $ref: "#/components/responses/Problem"
          description: Its code is shutting_down, store_failed or media_root_unavailable.
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics for Prometheus
      responses:
        "200":
          description: The metrics, in Prometheus's text format.
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: getDescription
      summary: This document
      security: []
      responses:
        "200":
          description: OpenAPI 3.1.
          content:
            application/yaml: {}
        default: {$ref: "#/components/responses/Problem"}
  /:
    get:
      operationId: getDashboard
      summary: The dashboard
      security: []
      responses:
        "200":
          description: Its page, which asks for the token before it shows anything.
          content:
            text/html: {}
        "304": {$ref: "#/components/responses/NotModified"}
        default: {$ref: "#/components/responses/Problem"}
  /web/{file}:
    get:
      operationId: getDashboardFile
      summary: A file that the dashboard's page loads
      description: The files' names and contents may change with any release.
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
          content:
            text/css: {}
            text/javascript: {}
            image/svg+xml: {}
        "304": {$ref: "#/components/responses/NotModified"}
        "404":
          $ref: "#/components/responses/Problem"
          description: There is no such file (not_found).
        default: {$ref: "#/components/responses/Problem"}
webhooks:
  jobEnded:
    post:
      operationId: jobEnded
      summary: Sent to a job's webhook when it ends, at least once
      description: Signed as Standard Webhooks describes, in webhook-id, webhook-timestamp and webhook-signature.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Event"}
      responses:
        2XX: {description: The event is delivered. Any other status is retried.}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: >
        Required when the service has tokens, which it must on any address but loopback. A request without one gets
        401. A service that has no tokens answers only its own user and root, and gives others 403 (forbidden_user).
  parameters:
    JobId: {name: id, in: path, required: true, schema: {type: string}}
    NodeName: {name: name, in: path, required: true, schema: {type: string}}
    FilePath:
      name: path
      in: path
      required: true
      description: Relative to the media root. Its slashes may be sent as they are, or as %2F.
      schema: {type: string}
    Download: {name: download, in: query, description: Tells a browser to save the file., schema: {type: boolean, default: false}}
    Range: {name: Range, in: header, description: "One range, such as bytes=0-1023.", schema: {type: string}}
    FolderLimit: {name: limit, in: query, schema: {type: integer, format: int32, minimum: 1, maximum: 1000, default: 1000}}
    FolderCursor: {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
  requestBodies:
    JobRequest:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/JobRequest"}
          example:
            input: in/film.mkv
            outputs:
              - path: out/film.mp4
                video: {codec: h264, height: 720, quality: 23, speed: veryfast, lookahead: 40}
              - path: out/film.m3u8
                preset: hls-1080p
  responses:
    Job:
      description: The job.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Problem:
      description: An error.
      content: &problem
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Invalid:
      description: >
        The request is malformed (malformed_json, unknown_field, unknown_preset, invalid_job, invalid_query,
        invalid_setting, invalid_idempotency_key, invalid_path, bad_request).
      content: *problem
    ForbiddenPath:
      description: A path is hidden, or is the service's own (path_forbidden).
      content: *problem
    Impossible:
      description: >
        The job is well formed and cannot be done, as with path_outside_media_root, input_not_found,
        input_not_media, unsupported_setting, engine_unavailable, device_unavailable, webhook_not_allowed,
        remote_not_allowed or budget_too_small. The last is retryable when only a limit that another process set
        keeps the job out.
      content: *problem
    NotModified:
      description: If-None-Match has the file's ETag.
    NoSuchJob:
      description: No job has that id (job_not_found).
      content: *problem
    Node:
      description: The node.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Node"}
    Folder:
      description: One page.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Folder"}
    FileBytes:
      description: The file. Media, pictures, manifests and subtitles have their own types.
      content:
        application/octet-stream:
          schema: {type: string, format: binary}
        "*/*":
          schema: {type: string, format: binary}
    NoSuchFile:
      description: No such file is within reach (file_not_found), or the service serves no files (file_routes_off).
      content: *problem
    NoSuchNode:
      description: No node has that name (node_not_found).
      content: *problem
  schemas:
    Count: {type: integer, format: int64, minimum: 0}
    Time: {type: string, format: date-time}
    Seconds: {type: number, format: double, minimum: 0, maximum: 10000000}
    State: {enum: [queued, running, succeeded, failed, cancelled]}
    JobRequest:
      type: object
      required: [input, outputs]
      additionalProperties: false
      properties:
        input:
          type: string
          minLength: 1
          description: A path, an http or https URL, or s3://BUCKET/KEY. Replies leave out a URL's user, password and query.
        engine: {enum: [auto, software, va, vpl, nvidia], default: auto}
        device:
          type: string
          description: The path of the GPU to use, as /v1/devices gives it, or cuda:N. Without it the service chooses.
          examples: [/dev/dri/renderD128, GPU-5f0c1e7a-93b2-4d11-8c3e-0a1b2c3d4e5f, "cuda:0"]
        priority: {type: integer, format: int32, default: 0, description: Higher starts first among this service's jobs.}
        fit:
          type: boolean
          default: false
          description: Lower async_depth, then threads, then lookahead, as far as the budget's limits require.
        trim:
          description: The part of the input to use, in the time that a player shows for it.
          type: object
          additionalProperties: false
          properties:
            start_seconds: {$ref: "#/components/schemas/Seconds"}
            end_seconds: {$ref: "#/components/schemas/Seconds"}
        allow_truncated:
          type: boolean
          default: false
          description: Transcode what there is of an input that ends well short of the length that its header declares.
        allow_damaged:
          type: boolean
          default: false
          description: Succeed, with a warning, although much of the input is lost.
        labels: {$ref: "#/components/schemas/Labels", description: Replies have them at the top level of the job.}
        webhook:
          type: string
          maxLength: 2048
          description: An http or https URL to call when the job ends. Replies have it at the top level of the job.
        outputs:
          description: The outputs share one decode of the input.
          type: array
          minItems: 1
          maxItems: 16
          items: {$ref: "#/components/schemas/Output"}
    Labels:
      description: Your own notes on a job, to find it by.
      type: object
      maxProperties: 32
      propertyNames: {minLength: 1, maxLength: 128, pattern: "^[^=]*$"}
      additionalProperties: {type: string, maxLength: 1024}
    # No field that a preset can set has a `default`, because generated clients would send it and override the preset.
    Output:
      type: object
      required: [path]
      additionalProperties: false
      properties:
        path:
          type: string
          minLength: 1
          description: >
            A path or s3://BUCKET/KEY. Its extension chooses the format. An .m3u8 is the master playlist of HLS and
            an .mpd the manifest of DASH, and their segments go in a new folder beside them.
        preset:
          type: string
          description: The settings to start from, which the other fields override. Replies have its settings instead.
          examples: [web-720p, hls-1080p]
        video: {$ref: "#/components/schemas/VideoSettings"}
        audio: {$ref: "#/components/schemas/AudioSettings"}
        subtitles: {type: boolean, description: "Whether to keep subtitles. The default is true, unless a preset sets it."}
        renditions: {$ref: "#/components/schemas/Renditions"}
        segment_seconds:
          type: number
          format: double
          minimum: 0.5
          maximum: 60
          description: The length of an HLS or DASH segment. The default is 6, unless a preset sets it.
        subtitle_tracks: {$ref: "#/components/schemas/SubtitleTracks"}
        images: {$ref: "#/components/schemas/Images"}
        metadata: {$ref: "#/components/schemas/MetadataPolicy"}
        overwrite: {type: boolean, default: false}
    SubtitleTracks:
      description: Indexes of the input's subtitle tracks, from 0, in the order wanted in the output. By default, all.
      type: array
      uniqueItems: true
      items: {$ref: "#/components/schemas/Count"}
    MetadataPolicy:
      description: none leaves out the input's tags, chapters and cover art. The default is keep, unless a preset sets it.
      enum: [keep, none]
    Images:
      description: >
        Which pictures an image output takes. Without it, a .jpg or .png is a poster of the first frame that is not
        blank, a .gif or .webp is an animation, and a .vtt is subtitles.
      type: object
      additionalProperties: false
      properties:
        at_seconds: {$ref: "#/components/schemas/Seconds", description: One picture of the frame that is shown at this time.}
        every_seconds: {$ref: "#/components/schemas/Seconds", description: A series with this much time between its pictures.}
        columns: {type: integer, format: int32, minimum: 1, description: For a .vtt. The tiles across a sprite sheet.}
        rows: {type: integer, format: int32, minimum: 1, description: For a .vtt. The tiles down a sprite sheet.}
    Renditions:
      description: For an .m3u8 or .mpd. Each overrides the output's video settings. With none, there is a single rendition.
      type: array
      maxItems: 16
      items: {$ref: "#/components/schemas/VideoSettings"}
    AudioSettings:
      type: object
      additionalProperties: false
      properties:
        codec:
          enum: [auto, aac, opus, copy, none, mp3, flac, pcm, ac3]
          description: >
            The default is auto, unless a preset sets it. auto is AAC if the container can hold that, and otherwise
            the container's usual codec.
        tracks:
          description: Indexes of the input's audio tracks, from 0, in the order wanted in the output. By default, all.
          type: array
          uniqueItems: true
          items: {$ref: "#/components/schemas/Count"}
        channels: {type: integer, format: int32, minimum: 1, maximum: 8, description: A track with more is mixed down to this many.}
        bitrate_kbps:
          type: integer
          format: int32
          minimum: 8
          maximum: 2048
          description: The bitrate of each track. By default, 64 for each channel.
        copy_if_possible: {type: boolean, description: Copies each track that already meets the other settings.}
        loudness_lufs: {type: number, format: double, minimum: -70, maximum: -5, description: The integrated loudness to normalise to by EBU R128.}
        true_peak_dbtp: {type: number, format: double, minimum: -9, maximum: 0, description: The true-peak limit with loudness_lufs. The default is -1.}
    Preset:
      type: object
      required: [name, description, built_in, video, audio, subtitles]
      properties:
        name: {type: string}
        description: {type: string}
        built_in: {type: boolean, description: False for one from the service's presets_dir.}
        video: {$ref: "#/components/schemas/VideoSettings"}
        audio: {$ref: "#/components/schemas/AudioSettings"}
        subtitles: {type: boolean}
        renditions: {$ref: "#/components/schemas/Renditions"}
        segment_seconds: {type: number, format: double}
        subtitle_tracks: {$ref: "#/components/schemas/SubtitleTracks"}
        images: {$ref: "#/components/schemas/Images"}
        metadata: {$ref: "#/components/schemas/MetadataPolicy"}
    VideoSettings:
      description: What is left out takes the encoder's default. What an engine cannot honour is refused.
      type: object
      additionalProperties: false
      properties:
        codec:
          enum: [auto, h264, hevc, av1, vp9, copy]
          description: >
            The default is auto, unless a preset sets it. auto is H.264 if the container can hold that, and otherwise
            the container's usual codec. copy keeps the coded video, and takes no other setting.
        resolution:
          type: integer
          format: int32
          minimum: 2
          maximum: 4608
          description: >
            Instead of width and height. 1080 fits the picture within 1920x1080, or within 1080x1920 if it is taller
            than it is wide. It never scales up or adds borders.
        width: {type: integer, format: int32, minimum: 2, maximum: 8192}
        height: {type: integer, format: int32, minimum: 2, maximum: 8192}
        bit_depth: {enum: [8, 10]}
        quality: {type: number, format: double, minimum: 0, maximum: 63, description: On the codec's CRF scale.}
        bitrate_kbps: {type: integer, format: int32, minimum: 1, maximum: 2000000, description: Give this or quality but not both.}
        speed: {enum: [ultrafast, superfast, veryfast, faster, fast, medium, slow, slower, veryslow, placebo]}
        lookahead: {type: integer, format: int32, minimum: 0, maximum: 250}
        async_depth: {type: integer, format: int32, minimum: 1, maximum: 64}
        b_frames: {type: integer, format: int32, minimum: 0, maximum: 16}
        ref_frames: {type: integer, format: int32, minimum: 1, maximum: 16}
        keyframe_interval: {type: integer, format: int32, minimum: 1, maximum: 1000000}
        threads: {type: integer, format: int32, minimum: 1, maximum: 128}
        rate_control: {enum: [vbr, cbr], description: "Whether bitrate_kbps is an average or a constant bitrate."}
        max_bitrate_kbps: {type: integer, format: int32, minimum: 1, maximum: 2000000, description: The ceiling on the bitrate with quality or vbr.}
        low_power: {type: boolean, description: Whether a GPU encodes with its fixed-function hardware alone.}
        copy_if_possible: {type: boolean, description: Copies the video if it already meets the other settings.}
        max_frame_rate: {type: number, format: double, minimum: 0.01, maximum: 1000, description: Frames are dropped to keep to it.}
        profile: {enum: [baseline, main, high], description: For H.264.}
        crop: {$ref: "#/components/schemas/Crop"}
        overlays: {type: array, maxItems: 8, items: {$ref: "#/components/schemas/Overlay"}}
        burn_subtitles: {$ref: "#/components/schemas/BurnedSubtitles"}
        driver_tone_mapping: {type: boolean, description: "Whether the GPU's driver, and not the CPU, tone-maps HDR10. It has no effect on a video that is not tone-mapped."}
    Crop:
      description: The pixels to remove from each side of the source as it is displayed, before scaling.
      type: object
      additionalProperties: false
      properties:
        left: {type: integer, format: int32, minimum: 0}
        top: {type: integer, format: int32, minimum: 0}
        right: {type: integer, format: int32, minimum: 0}
        bottom: {type: integer, format: int32, minimum: 0}
    Overlay:
      description: An image that is drawn over the video. Lengths are fractions of the output's width.
      type: object
      required: [image]
      additionalProperties: false
      properties:
        image: {type: string, minLength: 1, description: The image's path.}
        position:
          enum: [top-left, top, top-right, left, center, right, bottom-left, bottom, bottom-right]
          description: The default is top-right.
        width: {type: number, format: double, exclusiveMinimum: 0, maximum: 1, description: By default the image keeps its size in pixels.}
        margin: {type: number, format: double, minimum: 0, exclusiveMaximum: 0.5, description: The default is 0.02.}
        opacity: {type: number, format: double, minimum: 0, maximum: 1, description: The default is 1.}
    BurnedSubtitles:
      description: Subtitles that are drawn into the picture. Give a track or a file.
      type: object
      additionalProperties: false
      properties:
        track: {$ref: "#/components/schemas/Count", description: An index into the input's subtitle tracks.}
        file: {type: string, minLength: 1, description: The path of a subtitle file.}
    Job:
      type: object
      required: [id, state, waiting, request, labels, webhook, progress, input, effective, memory, outputs, warnings,
                 error, previous_error, node, attempts, crashes, interruptions, created_at, started_at, finished_at]
      properties:
        id: {type: string}
        state: {$ref: "#/components/schemas/State"}
        waiting:
          description: Why a queued job has not started, or what memory a running job waits for.
          type: [object, "null"]
          required: [reason, message]
          properties:
            reason:
              type: string
              examples: [memory, job_slot, earlier_jobs, budget_too_small, store, media_root, no_node]
            message: {type: string}
            shortfall: {$ref: "#/components/schemas/Shortfall"}
        request: {$ref: "#/components/schemas/JobRequest"}
        labels: {$ref: "#/components/schemas/Labels"}
        webhook:
          type: [object, "null"]
          required: [url, state, attempts, last_error, next_attempt_at]
          properties:
            url: {type: string, description: Without its query.}
            state:
              enum: [waiting, pending, delivered, failed]
              description: It is waiting until the job ends, and then pending until the receiver accepts the call.
            attempts: {$ref: "#/components/schemas/Count"}
            last_error: {type: [string, "null"]}
            next_attempt_at: {anyOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]}
        progress:
          type: object
          required: [fraction, percent, frames, frames_per_second, position_seconds, elapsed_seconds, remaining_seconds]
          properties:
            fraction: {type: number, format: double, minimum: 0, maximum: 1, description: 1 once the output is published.}
            frames: {$ref: "#/components/schemas/Count"}
            percent: {type: number, format: double, minimum: 0, maximum: 100}
            frames_per_second: {type: number, format: double, minimum: 0, description: The average over the run so far.}
            position_seconds: {type: number, format: double}
            elapsed_seconds: {type: number, format: double}
            remaining_seconds:
              type: [number, "null"]
              format: double
              description: An estimate at the average speed. Null before any progress, and for a job that failed or was cancelled.
        input:
          description: The input's description. Null until the job is planned, and for a job that the first release ran.
          anyOf: [{$ref: "#/components/schemas/Media"}, {type: "null"}]
        effective: {$ref: "#/components/schemas/Effective"}
        memory: {$ref: "#/components/schemas/Memory"}
        outputs:
          description: One for each requested output, once the job has succeeded.
          type: array
          items:
            type: object
            required: [path, size_bytes, frames, start_seconds, folder, pattern]
            properties:
              path: {type: string}
              size_bytes: {$ref: "#/components/schemas/Count", description: The total of the output's files.}
              frames: {$ref: "#/components/schemas/Count", description: The pictures or the video frames of one rendition.}
              start_seconds:
                type: [number, "null"]
                format: double
                description: The time in the input of a poster's frame, or of the keyframe that a copied trim starts at.
              folder:
                type: [string, "null"]
                description: For HLS, DASH and a storyboard, the folder of the files that path refers to.
              pattern:
                type: [string, "null"]
                description: For a series, the pictures' paths, with a number from 1 to frames in place of the %04d.
        warnings: {$ref: "#/components/schemas/Warnings"}
        error: {$ref: "#/components/schemas/Error"}
        previous_error: {$ref: "#/components/schemas/Error", description: Why the job was last queued again.}
        node: {type: [string, "null"], description: The node of its latest run. It is null with SQLite.}
        attempts: {$ref: "#/components/schemas/Count", description: How often the job was started.}
        crashes: {$ref: "#/components/schemas/Count", description: Runs whose worker died or hung.}
        interruptions: {$ref: "#/components/schemas/Count", description: Runs that ended because the service died.}
        created_at: {$ref: "#/components/schemas/Time"}
        started_at: {anyOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]}
        finished_at: {anyOf: [{$ref: "#/components/schemas/Time"}, {type: "null"}]}
    Event:
      type: object
      required: [id, type, time, job]
      properties:
        id: {type: [integer, "null"], format: int64, description: "Null for progress, which is not stored."}
        type:
          type: string
          examples: [job.queued, job.running, job.progress, job.succeeded, job.failed, job.cancelled, job.deleted]
        time: {$ref: "#/components/schemas/Time"}
        job: {$ref: "#/components/schemas/Job", description: The job at the time of the event.}
    Gap:
      description: The events that were asked for are no longer kept. List the jobs to catch up.
      type: object
      required: [type, resumes_after]
      properties:
        type: {const: gap}
        resumes_after: {$ref: "#/components/schemas/Count"}
    JobList:
      type: object
      required: [jobs, next_cursor]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next_cursor: {type: [string, "null"], description: Null on the last page. Others may be short or empty.}
    Plan:
      type: object
      required: [request, input, effective, memory, warnings, fits, error]
      properties:
        request: {$ref: "#/components/schemas/JobRequest"}
        input: {$ref: "#/components/schemas/Media"}
        effective: {$ref: "#/components/schemas/Effective"}
        memory: {$ref: "#/components/schemas/Memory"}
        warnings: {$ref: "#/components/schemas/Warnings"}
        fits: {type: boolean, description: Whether the floor is within the budget's limits.}
        error: {$ref: "#/components/schemas/Error", description: Why it does not fit.}
    Effective:
      description: What the job does, with every choice made.
      type: object
      required: [engine, reason, device, decoder, encoder, outputs, adjustments]
      properties:
        engine: {enum: [software, va, vpl, nvidia]}
        reason: {type: string, description: Why the engine was chosen.}
        device: {type: [string, "null"], description: The GPU whose budget the job is charged to.}
        decoder: {type: [string, "null"]}
        encoder: {type: [string, "null"]}
        outputs:
          description: One for each requested output.
          type: array
          items: {$ref: "#/components/schemas/EffectiveOutput"}
        adjustments:
          description: The video settings that fit lowered, in order.
          type: array
          items:
            type: object
            required: [output, rendition, setting, from, to]
            properties:
              output: {$ref: "#/components/schemas/Count", description: An index into the request's outputs.}
              rendition: {type: [integer, "null"], format: int32, description: An index into that output's renditions.}
              setting: {type: string, examples: [async_depth, threads, lookahead]}
              from: {$ref: "#/components/schemas/Count"}
              to: {$ref: "#/components/schemas/Count"}
    EffectiveOutput:
      type: object
      required: [video, renditions, audio, subtitles, video_reason, images, segments_of]
      properties:
        video:
          description: Null when the output has none. For HLS and DASH, the first rendition. A copy has the codec copy.
          anyOf: [{$ref: "#/components/schemas/VideoSettings"}, {type: "null"}]
        renditions:
          description: For HLS and DASH, the renditions that are made, which are those no larger than the source.
          type: array
          items: {$ref: "#/components/schemas/VideoSettings"}
        audio:
          type: array
          items:
            type: object
            required: [track, codec, channels, sample_rate, bitrate_kbps, reason, loudness_lufs, true_peak_dbtp]
            properties:
              track: {$ref: "#/components/schemas/Count", description: An index into the input's audio tracks.}
              codec: {enum: [aac, opus, copy, mp3, flac, pcm, ac3]}
              channels: {$ref: "#/components/schemas/Count"}
              sample_rate: {$ref: "#/components/schemas/Count"}
              bitrate_kbps: {type: [integer, "null"], format: int32, description: Null for a copy and for a lossless codec.}
              reason: {type: [string, "null"], description: Why copy_if_possible copies or encodes the track.}
              loudness_lufs: {type: [number, "null"], format: double}
              true_peak_dbtp: {type: [number, "null"], format: double}
        subtitles:
          description: The indexes of the input's subtitle tracks that are kept.
          type: array
          items: {$ref: "#/components/schemas/Count"}
        video_reason: {type: [string, "null"], description: "Why copy_if_possible copies or encodes the video, or where a trimmed copy starts."}
        images:
          description: Null unless the output is made of pictures.
          type: [object, "null"]
          required: [format, width, height, at_seconds, every_seconds, columns, rows, frame_rate]
          properties:
            format: {enum: [jpeg, png, webp, gif]}
            width: {$ref: "#/components/schemas/Count", description: Of one picture or tile.}
            height: {$ref: "#/components/schemas/Count"}
            at_seconds: {type: [number, "null"], format: double}
            every_seconds: {type: [number, "null"], format: double}
            columns: {type: [integer, "null"], format: int32}
            rows: {type: [integer, "null"], format: int32}
            frame_rate: {type: [number, "null"], format: double, description: Null unless it is an animation.}
        segments_of:
          type: [integer, "null"]
          format: int32
          description: The index of the output whose segments this one's manifest refers to. Null if it has its own.
    Memory:
      description: An integrated GPU's surfaces are host RAM, and count in both.
      type: object
      required: [host, device]
      properties:
        host: {$ref: "#/components/schemas/MemoryUse"}
        device: {$ref: "#/components/schemas/MemoryUse"}
    MemoryUse:
      type: object
      required: [floor_bytes, planned_bytes, basis, peak_bytes, accounted_peak_bytes, observed_peak_bytes]
      properties:
        name: {type: string, description: The GPU that the job uses. Never in host.}
        integrated: {type: boolean}
        floor_bytes: {$ref: "#/components/schemas/Count", description: The least that the job can run in.}
        planned_bytes: {$ref: "#/components/schemas/Count", description: The most that it will use.}
        basis:
          type: string
          enum: [estimated, measured]
          description: >
            Whether the figures for codecs, drivers and the process come from models, or from earlier jobs of the
            same kind on this machine.
        peak_bytes:
          $ref: "#/components/schemas/Count"
          description: >
            The job's peak. On a GPU, the larger of accounted and observed. On the host, the observed figure and
            an integrated GPU's peak, or the accounted figure where nothing is observed.
        accounted_peak_bytes:
          $ref: "#/components/schemas/Count"
          description: The plan's overheads and the frames that the pools allocated.
        observed_peak_bytes:
          type: [integer, "null"]
          format: int64
          description: >
            From the kernel. On the host, the worker's peak resident memory, which leaves out GPU surfaces. On
            a GPU, the most that the worker was seen to hold there. Null where it is not observable.
        terms: {type: array, items: {$ref: "#/components/schemas/Term"}, description: Only in a plan.}
    Term:
      type: object
      required: [kind, domain, stage, reason, frames, bytes]
      properties:
        kind:
          enum: [floor, headroom, overhead]
          description: The floor and overhead terms add up to floor_bytes.
        domain: {type: string}
        stage: {type: string}
        reason: {type: string, examples: [references, lookahead, queue, codec, process]}
        frames: {$ref: "#/components/schemas/Count"}
        bytes: {$ref: "#/components/schemas/Count"}
    Media:
      type: object
      required: [format, size_bytes, duration_seconds, video, audio, subtitles, other_tracks]
      properties:
        format: {type: string, examples: [mp4, matroska, mpegts, avi, h264]}
        size_bytes: {$ref: "#/components/schemas/Count"}
        duration_seconds: {type: [number, "null"], format: double}
        video:
          type: [object, "null"]
          required: [codec, width, height, pixel_aspect, orientation, frame_rate, bit_depth, chroma, interlaced, hdr]
          properties:
            codec: {type: string}
            width: {$ref: "#/components/schemas/Count"}
            height: {$ref: "#/components/schemas/Count"}
            pixel_aspect: {$ref: "#/components/schemas/Fraction"}
            orientation:
              enum: [upright, rotate_90, rotate_180, rotate_270, mirror, flip, transpose, transverse]
            frame_rate: {anyOf: [{$ref: "#/components/schemas/Fraction"}, {type: "null"}]}
            bit_depth: {$ref: "#/components/schemas/Count"}
            chroma: {type: string}
            interlaced: {type: boolean}
            hdr: {type: boolean}
        audio:
          type: array
          items:
            type: object
            required: [codec, channels, sample_rate, language]
            properties:
              codec: {type: string}
              channels: {$ref: "#/components/schemas/Count"}
              sample_rate: {$ref: "#/components/schemas/Count"}
              language: {type: [string, "null"]}
        subtitles:
          type: array
          items:
            type: object
            required: [codec, language, text]
            properties:
              codec: {type: string, examples: [subrip, ass, mov_text, dvd_subtitle]}
              language: {type: [string, "null"]}
              text: {type: boolean, description: False for a track that is made of pictures.}
        other_tracks: {type: array, items: {type: string}, description: The tracks that a job leaves out.}
    Fraction:
      type: object
      required: [numerator, denominator]
      properties:
        numerator: {$ref: "#/components/schemas/Count"}
        denominator: {$ref: "#/components/schemas/Count"}
    Device:
      type: object
      required: [path, pci_id, driver, memory_bytes, usage_observable, decoders, encoders, problem, budget]
      properties:
        path: {type: string, description: The render node or the NVIDIA GPU's UUID. A job's device takes it.}
        pci_id: {type: [string, "null"], examples: ["8086:9a49"]}
        driver: {type: [string, "null"], description: The VA driver's description of itself or the NVIDIA GPU's name and driver version.}
        memory_bytes: {type: [integer, "null"], format: int64, description: Its own memory. Null when it shares the host's.}
        usage_observable: {type: boolean, description: Whether the kernel or the driver says how much a process holds on it.}
        decoders:
          type: array
          items:
            type: object
            required: [codec, max_bit_depth]
            properties:
              codec: {type: string}
              max_bit_depth: {$ref: "#/components/schemas/Count"}
        encoders:
          description: One for each engine, codec and mode that works.
          type: array
          items:
            type: object
            required: [engine, codec, low_power, max_bit_depth, lookahead]
            properties:
              engine: {enum: [va, vpl, nvidia]}
              codec: {enum: [h264, hevc, av1, vp9]}
              low_power: {type: boolean}
              max_bit_depth: {$ref: "#/components/schemas/Count"}
              lookahead: {type: boolean}
        problem: {type: [string, "null"], description: Why it cannot be used. Null when it can.}
        budget: {$ref: "#/components/schemas/DomainBudget"}
    NewLimit:
      type: object
      required: [limit_bytes]
      additionalProperties: false
      properties:
        limit_bytes:
          description: Bytes, a size with a unit, or auto to set no limit.
          type: [integer, string]
          format: int64
          minimum: 0
          examples: [1073741824, 512MiB, auto]
    StatedLimit: {type: [integer, "null"], format: int64, description: The limit that this service asks for. Null for auto.}
    LimitSetBy:
      type: [integer, "null"]
      format: int32
      description: The id of another process whose stated limit is the one in effect. Null when there is none.
    Budget:
      type: object
      required: [name, pressure, host, device]
      properties:
        name: {type: string, description: Other processes of the same user join the budget by this name.}
        pressure: {type: boolean, description: Whether the kernel says that host memory is short.}
        host: {$ref: "#/components/schemas/DomainBudget"}
        device:
          type: object
          required: [limit_bytes, limit_set_by, stated_limit_bytes, in_use]
          properties:
            limit_bytes: {$ref: "#/components/schemas/Count", description: For each GPU.}
            limit_set_by: {$ref: "#/components/schemas/LimitSetBy"}
            stated_limit_bytes: {$ref: "#/components/schemas/StatedLimit"}
            in_use: {type: array, items: {$ref: "#/components/schemas/DomainBudget"}}
    DomainBudget:
      type: object
      required: [name, limit_bytes, limit_set_by, reserved_bytes, available_bytes, floor_bytes, allocated_bytes,
                 idle_bytes, outside_pools_bytes, unplanned_bytes, holders, waiters]
      properties:
        name: {type: string}
        limit_bytes: {$ref: "#/components/schemas/Count", description: The limit in effect.}
        limit_set_by: {$ref: "#/components/schemas/LimitSetBy"}
        stated_limit_bytes: {$ref: "#/components/schemas/StatedLimit", description: Only in host.}
        reserved_bytes: {$ref: "#/components/schemas/Count", description: Memory that is unavailable to others.}
        available_bytes: {$ref: "#/components/schemas/Count"}
        floor_bytes: {$ref: "#/components/schemas/Count", description: The part of reserved that is not lent.}
        allocated_bytes: {$ref: "#/components/schemas/Count", description: "What is accounted: memory that exists now."}
        idle_bytes: {$ref: "#/components/schemas/Count", description: Reserved and not in use.}
        outside_pools_bytes:
          $ref: "#/components/schemas/Count"
          description: Held by codecs, drivers and processes themselves.
        unplanned_bytes: {$ref: "#/components/schemas/Count", description: Seen in use beyond what was planned.}
        holders:
          description: The holders in every process that shares the budget. The figures above are their sums.
          type: array
          items:
            type: object
            required: [name, process, reserved_bytes, floor_bytes, allocated_bytes, idle_bytes,
                       outside_pools_bytes, unplanned_bytes]
            properties:
              name: {type: string}
              process:
                type: integer
                format: int32
                description: The id of the process that made the reservation. For a service's job, the service.
              reserved_bytes: {$ref: "#/components/schemas/Count"}
              floor_bytes: {$ref: "#/components/schemas/Count"}
              allocated_bytes: {$ref: "#/components/schemas/Count"}
              idle_bytes: {$ref: "#/components/schemas/Count"}
              outside_pools_bytes: {$ref: "#/components/schemas/Count"}
              unplanned_bytes: {$ref: "#/components/schemas/Count"}
        waiters:
          description: The requests that wait for memory, in every process.
          type: array
          items:
            type: object
            required: [name, process, floor_bytes]
            properties:
              name: {type: string}
              process: {type: integer, format: int32}
              floor_bytes: {$ref: "#/components/schemas/Count", description: The floor that it asks for.}
    BudgetHistory:
      type: object
      required: [now, since, samples]
      properties:
        now: {$ref: "#/components/schemas/Time", description: By the service's clock.}
        since: {$ref: "#/components/schemas/Time", description: The time of the oldest sample that is kept.}
        samples:
          description: Oldest first. Each sample is valid until the next, and the last until now.
          type: array
          items:
            type: object
            required: [time, domains]
            properties:
              time: {$ref: "#/components/schemas/Time"}
              domains:
                description: The host, and then each GPU that has been used.
                type: array
                items: {$ref: "#/components/schemas/DomainSample"}
    DomainSample:
      description: Except for observed_bytes, the figures are those of a DomainBudget.
      type: object
      required: [name, limit_bytes, reserved_bytes, allocated_bytes, observed_bytes, holders]
      properties:
        name: {type: string}
        limit_bytes: {$ref: "#/components/schemas/Count"}
        reserved_bytes: {$ref: "#/components/schemas/Count"}
        allocated_bytes: {$ref: "#/components/schemas/Count"}
        observed_bytes: {type: [integer, "null"], format: int64, description: The sum over the holders. Null if there are holders and none is observed.}
        holders:
          type: array
          items:
            type: object
            required: [name, reserved_bytes, allocated_bytes, observed_bytes]
            properties:
              name: {type: string}
              reserved_bytes: {$ref: "#/components/schemas/Count"}
              allocated_bytes: {$ref: "#/components/schemas/Count"}
              observed_bytes:
                type: [integer, "null"]
                format: int64
                description: >
                  What the kernel or the driver says that a job's worker holds; on the host, with its surfaces on an
                  integrated GPU. Null where they do not say, and for a holder that is not one of this service's jobs.
    Warnings:
      type: array
      items:
        type: object
        required: [code, message]
        properties:
          code: {type: string}
          message: {type: string}
    Shortfall:
      type: object
      required: [domain, needed_bytes, available_bytes]
      properties:
        domain: {type: string}
        needed_bytes: {$ref: "#/components/schemas/Count"}
        available_bytes: {$ref: "#/components/schemas/Count"}
    Node:
      description: A node as of its last heartbeat.
      type: object
      required: [name, state, role, version, engines, host, device, max_jobs, jobs, problem, seen_at]
      properties:
        name: {type: string}
        state: {type: string, examples: [ready, draining, drained, unavailable, lost]}
        role: {enum: [all, api, worker]}
        version: {type: string}
        engines: {type: array, items: {type: string}}
        host: {$ref: "#/components/schemas/NodeMemory"}
        device: {$ref: "#/components/schemas/NodeMemory", description: For one GPU. Zero without any.}
        max_jobs: {$ref: "#/components/schemas/Count"}
        jobs: {type: array, items: {type: string}, description: The ids of the jobs that it runs.}
        problem: {type: [string, "null"], description: Why it is unavailable.}
        seen_at: {$ref: "#/components/schemas/Time"}
    Folder:
      type: object
      required: [path, entries, next_cursor, max_upload_bytes]
      properties:
        path: {type: string, description: Empty for the media root.}
        entries: {type: array, items: {$ref: "#/components/schemas/FolderEntry"}, description: In the order of the names' bytes.}
        next_cursor: {type: [string, "null"], description: Null on the last page.}
        max_upload_bytes: {$ref: "#/components/schemas/Count", description: The largest file that may be uploaded.}
    FolderEntry:
      type: object
      required: [name, type, size_bytes, modified_at]
      properties:
        name: {type: string}
        type: {enum: [file, folder], description: A link counts as what it leads to.}
        size_bytes: {$ref: "#/components/schemas/Count", description: Zero for a folder.}
        modified_at: {$ref: "#/components/schemas/Time"}
    UploadedFile:
      type: object
      required: [path, size_bytes]
      properties:
        path: {type: string}
        size_bytes: {$ref: "#/components/schemas/Count"}
    LinkRequest:
      type: object
      required: [path]
      additionalProperties: false
      properties:
        path:
          type: string
          description: >
            A file; a manifest or a storyboard that a job wrote, which includes the folder that it refers to; or the
            pattern of a series.
        expires_seconds: {type: integer, format: int32, minimum: 1, maximum: 604800, default: 3600}
    Link:
      type: object
      required: [url, expires_at]
      properties:
        url: {type: string, description: "A path on this service, which ends with the file's. For a series, it is the first picture's."}
        expires_at: {$ref: "#/components/schemas/Time"}
    NodeMemory:
      type: object
      required: [limit_bytes, available_bytes]
      properties:
        limit_bytes: {$ref: "#/components/schemas/Count"}
        available_bytes: {$ref: "#/components/schemas/Count", description: The largest floor that another job could reserve.}
    Error:
      type: [object, "null"]
      required: [code, message, retryable]
      properties:
        code:
          type: string
          examples: [input_corrupt, budget_too_small, over_budget, device_unavailable, out_of_memory, gpu_busy,
                     gpu_hang, gpu_failed, frames_lost, remote_unavailable, input_changed, worker_crashed, cancelled]
        message: {type: string}
        retryable: {type: boolean}
        field: {type: string, format: json-pointer}
        shortfall: {$ref: "#/components/schemas/Shortfall"}
    Problem:
      description: RFC 9457. Codes are stable; details are for people.
      type: object
      required: [title, status, code, detail, retryable]
      properties:
        title: {type: string}
        status: {type: integer, format: int32}
        code: {type: string}
        detail: {type: string}
        retryable: {type: boolean}
        field: {type: string, format: json-pointer, description: The part of the job that is at fault.}
        shortfall: {$ref: "#/components/schemas/Shortfall"}
