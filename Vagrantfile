# The lab's pool as virtual machines. POOL_WORKERS=4 adds c-wn3 and c-wn4. See docs/lab.md.
require "yaml"

INVENTORY = File.join(__dir__, "inventories", "lab")
BOX = ENV.fetch("POOL_BOX", "bento/debian-12")

def read_inventory(*path)
  YAML.safe_load(File.read(File.join(INVENTORY, *path), encoding: "bom|utf-8")) || {}
rescue Psych::SyntaxError => error
  abort "#{File.join(INVENTORY, *path)} is not YAML: #{error.problem}, on line #{error.line}."
end

inventory = read_inventory("hosts.yml")
managers, listed = %w[manager execute].map do |group|
  inventory.dig(group, "hosts")&.keys or abort "inventories/lab/hosts.yml must list hosts in the group #{group}."
end
addresses = Dir.glob("*.yml", base: File.join(INVENTORY, "host_vars")).sort.to_h do |file|
  [File.basename(file, ".yml"), read_inventory("host_vars", file)["pool_address"]]
end.compact
unplaced = (managers + listed) - addresses.keys
abort "#{unplaced.join(", ")}: give each a pool_address in inventories/lab/host_vars/NAME.yml." if unplaced.any?

available = listed | (addresses.keys - managers)
count = Integer(ENV.fetch("POOL_WORKERS", listed.size), exception: false)
unless count&.between?(listed.size, available.size)
  abort "POOL_WORKERS must be from #{listed.size} to #{available.size}: see inventories/lab."
end
workers = available.first(count)
machines = managers + workers

Vagrant.configure("2") do |config|
  config.vm.box = BOX
  config.vm.synced_folder ".", "/vagrant", disabled: true
  %w[virtualbox libvirt].each do |name|
    config.vm.provider name do |provider|
      provider.cpus = 2
      provider.memory = 1536
    end
  end

  machines.each do |name|
    config.vm.define name, primary: name == managers.first do |machine|
      machine.vm.hostname = name
      machine.vm.network "private_network", ip: addresses.fetch(name)
      next unless name == machines.last

      # One run for the whole pool, once the last machine is up.
      machine.vm.provision "ansible" do |ansible|
        ansible.playbook = "site.yml"
        ansible.limit = "all"
        ansible.become = true
        ansible.compatibility_mode = "2.0"
        ansible.groups = { "execute" => workers }
        ansible.raw_arguments = ["--inventory=inventories/lab"]
      end
    end
  end
end

# libvirt would otherwise boot the machines at once, and provision before the first ones are up.
ENV["VAGRANT_NO_PARALLEL"] = "yes"
