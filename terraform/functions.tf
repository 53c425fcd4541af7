locals {
  functions = {
    loader = {
      entry_point = "Load"
      description = "Applies a table's waiting batches when a manifest arrives."
      instances   = var.loader_instances
      concurrency = 8
    }
    sweeper = {
      entry_point = "Sweep"
      description = "Applies batches whose event was lost, clears old parts and reports stale tables."
      instances   = 1
      concurrency = 1
    }
  }

  environment = {
    WAYBILL_BUCKET           = google_storage_bucket.data.name
    WAYBILL_KEEP_PARTS       = "${var.keep_parts_days * 24}h"
    WAYBILL_MAX_BYTES_BILLED = var.max_bytes_billed
    BIGQUERY_PROJECT         = var.project
    BIGQUERY_DATASET         = google_bigquery_dataset.data["final"].dataset_id
    BIGQUERY_STAGING_DATASET = google_bigquery_dataset.data["staging"].dataset_id
    BIGQUERY_LOCATION        = local.dataset_location
  }
}

resource "google_cloudfunctions2_function" "function" {
  for_each = local.functions

  project     = var.project
  location    = var.region
  name        = "${var.name}-${each.key}"
  description = each.value.description
  labels      = local.labels

  build_config {
    runtime           = "go127"
    entry_point       = each.value.entry_point
    service_account   = local.account_name["build"]
    docker_repository = google_artifact_registry_repository.images.id

    source {
      storage_source {
        bucket = google_storage_bucket_object.source.bucket
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    # Each joins the other's jobs, and BigQuery shows a job's results only to its owner.
    service_account_email = local.email["loader"]
    environment_variables = { for name, value in local.environment : name => value if value != null }
    ingress_settings      = "ALLOW_INTERNAL_ONLY"

    timeout_seconds                  = 540 # the most for an event; the code stops itself at 500
    available_memory                 = "512Mi"
    available_cpu                    = "1" # the least that allows concurrency
    max_instance_count               = each.value.instances
    max_instance_request_concurrency = each.value.concurrency
  }

  dynamic "event_trigger" {
    for_each = each.key == "loader" ? [google_storage_bucket.data.name] : []
    content {
      event_type            = "google.cloud.storage.object.v1.finalized"
      trigger_region        = var.region
      service_account_email = local.email["trigger"]
      retry_policy          = "RETRY_POLICY_RETRY" # by default a failed event is dropped

      event_filters {
        attribute = "bucket"
        value     = event_trigger.value
      }
    }
  }

  depends_on = [time_sleep.grants]
}

# A failed sweep is not retried: the next one does the same work.
resource "google_cloud_scheduler_job" "sweep" {
  project          = var.project
  region           = var.region
  name             = "${var.name}-sweep"
  description      = "Runs Waybill's sweeper."
  schedule         = "*/10 * * * *"
  time_zone        = "Etc/UTC"
  attempt_deadline = "570s"

  # Internal ingress admits Cloud Scheduler on the run.app address.
  http_target {
    http_method = "POST"
    uri         = "${google_cloudfunctions2_function.function["sweeper"].service_config[0].uri}/"

    oidc_token {
      service_account_email = local.email["scheduler"]
      audience              = google_cloudfunctions2_function.function["sweeper"].service_config[0].uri
    }
  }

  depends_on = [google_cloud_run_service_iam_member.invoker]
}
