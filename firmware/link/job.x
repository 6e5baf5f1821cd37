/* The job lies in flash beside the image, so one image runs many jobs. */
__job_start = ORIGIN(JOB);
__job_end = ORIGIN(JOB) + LENGTH(JOB);
