# A CPU head, and spot GPU workers that come and go with the demand. See docs/cluster.md.
# Launch it from this folder: ray up ray_cluster.yaml
# It passes Ray's schema, but has not been launched on a cloud.
cluster_name: sweeplab
auth_mode: token # `ray up` sends ~/.ray/auth_token to the nodes, and makes one if need be
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: true # `ray down` stops the head, and so keeps the store on its disk

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it runs the driver, and no trial
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: sweeplab-head}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3}}
  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1} # written out, so that `gpu: auto` sees GPUs before any worker is up
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      IamInstanceProfile: {Name: sweeplab-worker}
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 120, VolumeType: gp3}}

# One by one, because the launcher would read all of .venv to hash the whole folder.
file_mounts:
  ~/sweeplab/pyproject.toml: pyproject.toml
  ~/sweeplab/constraints.txt: constraints.txt
  ~/sweeplab/ray_setup.sh: ray_setup.sh
  ~/sweeplab/README.md: README.md
  ~/sweeplab/sweep: sweep
  ~/sweeplab/analysis: analysis
  ~/sweeplab/agents: agents
  ~/sweeplab/blm: blm
rsync_exclude: ["**/__pycache__"]

# Edit the script, and not this list: the autoscaler keeps the list that it started with.
setup_commands:
  - bash ~/sweeplab/ray_setup.sh
head_setup_commands: []

# A second `ray up` repeats these on nodes where Ray is running.
head_start_ray_commands:
  - >-
    ulimit -n 65536; pgrep -x raylet || ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ulimit -n 65536; pgrep -x raylet || ray start --address=$RAY_HEAD_IP:6379
