#pragma once

#include <vector>

#include "doctor/facts.h"
#include "doctor/tree.h"
#include "input/lines.h"

/// Where facts come from. Nothing here judges them, or changes anything.
namespace tutti::doctor {

/// Reads sys/ and proc/ below `root`.
Node read_tree(const Tree& root);

/// Parts of that: the kernel, its limits and the processors; and one device, once the RDMA ports are known.
void read_system(const Tree& root, Node& node);
void read_pci(const Tree& folder, Node& node);
bool is_pci_address(std::string_view name);

/// Those of the environment, and then of the files that NCCL reads. As there, the first value wins.
void add_all_settings(const Tree& root, bool is_live, Node& node);

/// Adds what only the running system tells: addresses, drivers' counters, access to devices, and NVML.
void add_live_facts(Node& node);

void add_nvml_facts(Node& node);

/// Finds the adapters nearest to each GPU.
void add_affinities(Node& node);

/// A node for each host whose tools' output is in the file. Refuses a file that has none.
std::vector<Node> read_saved(input::Lines& lines);

}  // namespace tutti::doctor
