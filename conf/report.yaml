runs: ??? # run, sweep or scoring folders, as in 'runs=[multirun,outputs/office]'
out: null # default: the folder itself if there is one, else outputs/report-<date>-<time>
